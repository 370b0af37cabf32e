"""CPU time for each key press, against a plain Whoosh query for each key.

python -m benchmarks.completion [--sentences 200000]
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import torch
from whoosh.index import open_dir
from whoosh.query import Or, Prefix, Term

from ml.clara.completion import Session
from ml.clara.composing import compose, random_anchors
from ml.clara.prototypes import PrototypeIndex
from ml.clara.reports import PastReport, Request, Section
from ml.clara.starters import starters
from ml.clara.terms import INDEX_NAME
from ml.clara.words import NUMBER, joined, words_of
from ml.studies import Modality

XRAY = Modality.XRAY
NEW_SENTENCES_A_REPORT = 8
BASELINE_EVERY = 20  # Keys. The baseline is too slow to run on all of them.


def archive(sentences: int, random: Random) -> Iterator[PastReport]:
    """Reports of stock sentences, each with some made by splicing three starters, which seldom repeat."""
    stock = [words_of(starter.text)[:-1] for starter in starters(XRAY)]

    def spliced() -> str:
        first, second, third = random.sample(stock, 3)
        return f"{joined(first[:4] + second[-4:] + third[-3:]).capitalize()}."

    common = [compose(XRAY, random_anchors(XRAY, random), random) for _ in range(200)]
    for number in range(sentences // NEW_SENTENCES_A_REPORT):
        base = random.choice(common)
        findings = " ".join([base.findings, *(spliced() for _ in range(NEW_SENTENCES_A_REPORT))])
        yield PastReport(str(number), findings, base.impression, base.anchors, author=f"author {number % 20}")


@contextmanager
def timed(milliseconds: list[float]) -> Iterator[None]:
    start = time.process_time()
    yield
    milliseconds.append(1000 * (time.process_time() - start))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", type=int, default=20_000)
    sentences, random = parser.parse_args().sentences, Random(0)
    torch.set_num_threads(1)
    build, keys, fetches, signings, baseline = ([] for _ in range(5))
    with TemporaryDirectory() as folder, closing(PrototypeIndex(Path(folder), XRAY)) as index:
        with timed(build):
            index.add(archive(sentences, random))
        with open_dir(index.folder, INDEX_NAME).searcher() as searcher:
            for _ in range(6):
                report, session = compose(XRAY, random_anchors(XRAY, random), random), Session(XRAY, author="author 1")
                text = report.findings.replace(NUMBER, "4")
                for end in range(1, len(text)):
                    request = Request(Section.FINDINGS, text[:end], report.anchors)
                    if query := session.query_for(request):
                        with timed(fetches):
                            candidates = index.search(query)
                    with timed(keys):
                        if session.query_for(request):
                            session.receive(candidates)
                        session.suggest(request)
                    if end % BASELINE_EVERY == 0 and (typed := words_of(text[:end].rpartition(".")[2])):
                        plain = Or([*(Term("sentence", word) for word in typed[:-1]), Prefix("sentence", typed[-1])])
                        with timed(baseline):
                            searcher.search(plain, limit=10)
                with timed(signings):
                    index.add([report])
    print(f"Indexed about {sentences:,} distinct sentences in {build[0] / 1000:.0f} s of CPU time.")
    rows = {"key press": keys, "fetch, in another process": fetches, "signing": signings, "plain Whoosh": baseline}
    for name, times in rows.items():
        median, p95 = np.percentile(times, [50, 95])
        print(f"{name:28}{len(times):6} times   median {median:7.1f} ms   p95 {p95:7.1f} ms")
    ratio = np.percentile(baseline, 95) / np.percentile(keys, 95)
    print(f"At p95 a key press is {ratio:.1f} times as fast as the plain query.")


if __name__ == "__main__":
    main()
