"""A large made-up archive for the completion benchmarks. Its index takes minutes to build, so it is kept."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from random import Random
from tempfile import gettempdir

from whoosh.collectors import TimeLimit, TimeLimitCollector
from whoosh.index import open_dir
from whoosh.query import Or, Prefix, Term

from ml.clara.prototypes import PrototypeIndex
from ml.clara.prototypes.documents import INDEX_NAME, OPENING, term
from ml.clara.reports import PastReport
from ml.clara.starters import starters
from ml.clara.training.composed_reports import compose, random_anchors
from ml.clara.words import NUMBER, joined, words_of
from ml.studies import Modality

XRAY = Modality.XRAY
NEW_SENTENCES_A_REPORT = 8
AUTHORS = 20
PLAIN_QUERY_SECONDS = 1  # Some would take many times as long.
STOCK = [words_of(starter.text)[:-1] for starter in starters(XRAY)]


def spliced(random: Random) -> str:
    first, second, third = random.sample(STOCK, 3)
    return f"{joined(first[:4] + second[-4:] + third[-3:]).capitalize()}."


def report_to_type(seed: int) -> PastReport:
    """Stock sentences with a new one among every three, which is the harder case."""
    random = Random(seed)
    report = compose(XRAY, random_anchors(XRAY, random), random)
    sentences = [f"{one.rstrip('.')}." for one in report.findings.split(". ")]
    for place in range(len(sentences), 0, -2):
        sentences.insert(place, spliced(random))
    return PastReport(f"typed {seed}", " ".join(sentences).replace(NUMBER, "4"), anchors=report.anchors)


def archive(sentences: int) -> Iterator[PastReport]:
    """Reports of stock sentences, until those spliced into them number `sentences`."""
    random, seen = Random(0), set()
    common = [compose(XRAY, random_anchors(XRAY, random), random) for _ in range(200)]
    while len(seen) < sentences:
        base, new = random.choice(common), [spliced(random) for _ in range(NEW_SENTENCES_A_REPORT)]
        seen.update(new)
        author = f"typist{random.randrange(AUTHORS)}"
        yield PastReport(str(len(seen)), " ".join([base.findings, *new]), base.impression, base.anchors, author)


def cached_index(sentences: int) -> Path:
    """A folder to copy, laid out as a clinic's index is."""
    folder = Path(gettempdir(), "cohortscribe-benchmarks", f"{INDEX_NAME}-{sentences}")
    folder.mkdir(parents=True, exist_ok=True)
    with closing(PrototypeIndex(folder, XRAY)) as index:
        if index.needs_rebuild():
            start = time.process_time()
            index.rebuild(archive(sentences))
            print(f"Built the index in {time.process_time() - start:.0f} s of CPU time.")
    with open_dir(folder / XRAY, INDEX_NAME).reader() as reader:
        print(f"{sum(1 for _ in reader.postings('sentence', term(OPENING)).all_ids()):,} distinct sentences indexed.")
    return folder


def plain_whoosh_ms(folder: Path, keys: int) -> list[float]:
    """The baseline: a query for each key, of any typed word of the sentence and the last as a prefix."""
    print(f"A plain query is stopped after {PLAIN_QUERY_SECONDS} s, so its figures and the ratios are lower bounds.")
    random, times = Random(0), []
    with open_dir(folder / XRAY, INDEX_NAME).searcher() as searcher:
        while len(times) < keys:
            text = report_to_type(len(times)).findings
            if typed := words_of(text[: random.randrange(len(text))].rpartition(".")[2]):
                query = Or([*(Term("sentence", word) for word in typed[:-1]), Prefix("sentence", typed[-1])])
                start = time.perf_counter()
                with suppress(TimeLimit):
                    searcher.search_with_collector(query, TimeLimitCollector(searcher.collector(), PLAIN_QUERY_SECONDS))
                times.append(1000 * (time.perf_counter() - start))
    return times
