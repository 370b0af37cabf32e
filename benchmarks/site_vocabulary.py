"""CPU time to load an invented OMOP vocabulary and link through it. Run: python -m benchmarks.site_vocabulary [SIZE]"""

import csv
import random
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.language import seconds
from clinic_app.management.commands.load_vocabulary import load
from clinic_app.sources import unpacked
from ml.language import site_vocabulary
from ml.language.resolving import resolve
from ml.language.site_loading import COLUMNS
from ml.language.terminology import terminology
from ml.records import Code, Concept, Kind, System

CHILDREN = 5
LINKED = 2_000


def write_tables(folder: Path, size: int) -> None:
    """A tree of `size` concepts, with its whole closure as Athena gives it."""
    words = [word for term in terminology() for word in term.name.split()]
    pick, ids = random.Random(0).sample, range(1, size + 1)
    tables: dict[str, Iterable[Sequence[object]]] = {
        "CONCEPT": ((n, " ".join(pick(words, 4)), "Condition", "SNOMED", "Disorder", "S", n) for n in ids),
        "CONCEPT_SYNONYM": ((n, " ".join(pick(words, 4))) for n in ids),
        "CONCEPT_RELATIONSHIP": ((n, n // CHILDREN, kind, "") for n in ids for kind in ("Is a", "Has site", "Due to")),
        "CONCEPT_ANCESTOR": ((n, n // CHILDREN**up, up) for n in ids for up in range(12) if n // CHILDREN**up),
    }
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="\t").writerows([COLUMNS[name], *rows])


def rows_in(path: Path) -> int:
    with path.open(encoding="utf-8") as file:
        return sum(1 for _ in csv.reader(file, delimiter="\t"))


def main(size: int) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_tables(folder, size)
        with unpacked([folder]) as sources:
            counts: list[int] = []
            baseline = seconds(lambda: counts.extend(rows_in(source.path) for source in sources))
            took = seconds(lambda: load(sources, folder))
        megabytes = (folder / site_vocabulary.FILE_NAME).stat().st_size / 1e6
        print(f"{sum(counts):,} rows in {took:.1f} s, {took / baseline:.0f} times csv.reader; {megabytes:.0f} MB")
        site_vocabulary.use_folder(folder)
        codes = (Code(System.SNOMED, str(n)) for n in random.Random(1).sample(range(1, size), LINKED))
        concepts = [Concept(Kind.CONDITION, "Local wording", (code,)) for code in codes]
        print(f"first link: {1e6 * seconds(lambda: list(map(resolve, concepts))) / LINKED:.0f} µs a concept")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200_000)
