"""CPU time for each key press, without the server.

python -m benchmarks.completion [--sentences 200000]
"""

import argparse
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.sentence_archive import XRAY, cached_index, plain_whoosh_ms, report_to_type
from ml.clara.completion import Session
from ml.clara.drafting import draft
from ml.clara.prototypes import PrototypeIndex
from ml.clara.reports import Ask, Drafted, Request, Section

REPORTS, BASELINE_KEYS = 4, 20
KEY, BASELINE = "key press, guards included", "plain Whoosh query"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", type=int, default=200_000)
    built, milliseconds = cached_index(parser.parse_args().sentences), defaultdict(list)

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        start = time.process_time()
        yield
        milliseconds[name].append(1000 * (time.process_time() - start))

    with TemporaryDirectory() as scratch:
        folder = shutil.copytree(built, Path(scratch, "index"))
        with closing(PrototypeIndex(folder, XRAY)) as index:
            for report in map(report_to_type, range(REPORTS)):
                session = Session(XRAY, author="typist1")
                for end in range(len(report.findings)):
                    request = Request(Section.FINDINGS, report.findings[:end], report.anchors)
                    with timed(KEY):
                        session.suggest(request)
                        query = session.query_for(request)
                    if query:
                        with timed("fetching, in another process"):
                            candidates = index.search(query)
                        with timed("answering again with what was fetched"):
                            session.receive(candidates)
                            session.suggest(request)
                with timed("drafting a report, in another process"):
                    wanted = Request(Section.FINDINGS, "", report.anchors, rest_is_normal=True)
                    draft(session, Ask.REPORT, wanted, Drafted(), index.search)
                with timed("finishing an outline, in that process"):
                    outline = " ".join(f"{' '.join(one.split()[:2])}…" for one in report.findings.split(". "))
                    draft(session, Ask.REPORT, wanted, Drafted(outline), index.search)
                with timed("indexing a signed report"):
                    index.add([report])
    milliseconds[BASELINE] = plain_whoosh_ms(built, BASELINE_KEYS)
    for name, times in milliseconds.items():
        median, p95 = np.percentile(times, [50, 95])
        print(f"{name:40}{len(times):6} times   median {median:7.1f}   mean {np.mean(times):7.1f}   p95 {p95:7.1f} ms")
    ratio = np.percentile(milliseconds[BASELINE], 95) / np.percentile(milliseconds[KEY], 95)
    print(f"At p95 a key press is {ratio:,.0f} times as fast as the plain query.")


if __name__ == "__main__":
    main()
