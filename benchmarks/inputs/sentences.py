"""A large made-up archive of reports. Its index takes minutes to build, so it is kept."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from random import Random

from benchmarks.inputs.cache import FOLDER
from ml.clara.prototypes import PrototypeIndex
from ml.clara.prototypes.documents import INDEX_NAME
from ml.clara.reports import PastReport
from ml.clara.starters import starters
from ml.clara.training.composed_reports import compose, random_anchors
from ml.clara.words import NUMBER, joined, words_of
from ml.studies import Modality

XRAY = Modality.XRAY
NEW_SENTENCES_A_REPORT = 8
AUTHORS = 20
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
    folder = FOLDER / f"{INDEX_NAME}-{sentences}"
    folder.mkdir(parents=True, exist_ok=True)
    with closing(PrototypeIndex(folder, XRAY)) as index:
        if index.needs_rebuild():
            index.rebuild(archive(sentences))
    return folder
