"""Draws standings of real patients for someone to read against the record. The same sample is drawn every time."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from itertools import zip_longest
from pathlib import Path
from random import Random

from clinic_app.files.sources import unpacked
from clinic_app.patients.formats import gather, read_records
from ml.datasets import records_in
from ml.deepenroll.check import assess, check
from ml.deepenroll.clauses import Finding, Healthy, Measure, Result
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import Criterion, read_criteria
from ml.deepenroll.standings import Assessment, Standing
from ml.deepenroll.trial import Trial
from ml.deepenroll.walks import clauses_in
from ml.figures import Setup, Table
from ml.language.terminology import terminology

TRIALS = 30
SIZES = {Standing.FAILS: 200, Standing.PRESUMED_FAIL: 100}
MOST_FOR_A_CRITERION = 10
ROUND = 80  # Each round has trials of its own. The rules were corrected on earlier rounds.
DAY = date(2026, 6, 1)  # Of no effect: these patients' dates are shifted, so each has a day of their own.

Cell = tuple[Trial, Criterion, int, Assessment]


def tables(setup: Setup) -> Iterator[Table]:
    with unpacked([setup.data / "records" / "mimic-iv-demo-csv"]) as sources:
        people, facts, _ = gather(read_records(sources, today=DAY))
    cohort = Cohort(sorted(people, key=lambda person: person.id), facts)
    trials = varied_trials(setup.data / "trials" / "registry.jsonl.gz", ROUND)
    for standing, size in SIZES.items():
        rows = [
            (
                trial.id,
                " ".join(f"{criterion.kind.title()}: {criterion.text}".replace("|", "/").split()),
                cohort.people[row].id,
                str(cohort.people[row].as_of),
                "; ".join(f"{one.text} ({one.day or 'undated'})" for one in found.evidence),
            )
            for trial, criterion, row, found in sample(trials, cohort, standing, min(size, setup.limit or size))
        ]
        title = f"{len(rows)} random `{standing.name.lower()}` of {len(people)} MIMIC-IV patients, to be read"
        yield Table(title, ("Trial", "Criterion", "Patient", "Judged on", "Evidence"), rows)


def varied_trials(registry: Path, round_number: int) -> list[Trial]:
    """One from each kind of illness in turn, since most of the registry's are about HIV or cancer."""
    studies = [study for study in records_in(registry) if study["eligibility"] and study["conditions"]]
    Random(0).shuffle(studies)
    by_area = defaultdict(list)
    for study in studies:
        by_area[_area(study["conditions"][0])].append(study)
    in_turn = [study for turn in zip_longest(*by_area.values()) for study in turn if study]
    return [
        Trial(study["nct_id"], study["title"], study["eligibility"], conditions=tuple(study["conditions"]))
        for study in in_turn[(round_number - 1) * TRIALS : round_number * TRIALS]
    ]


def sample(trials: list[Trial], cohort: Cohort, standing: Standing, size: int) -> list[Cell]:
    """Random cells with this standing, in the order of the criteria. Those that age or sex settles are left out."""
    criteria = [
        (trial, criterion) for trial in trials for criterion in read_criteria(trial) if _reads_records(criterion)
    ]
    cells = [
        (number, row)
        for number, (_, criterion) in enumerate(criteria)
        for row in (check(criterion, cohort, DAY).standings == standing).nonzero()[0].tolist()
    ]
    Random(0).shuffle(cells)
    counts, drawn = Counter[int](), dict[tuple[int, int], Cell]()
    for number, row in cells:
        if len(drawn) < size and counts[number] < MOST_FOR_A_CRITERION:
            found = assess(criteria[number][1], cohort, row, DAY)
            if not found.evidence or any(one.fact for one in found.evidence):
                counts[number] += 1
                drawn[number, row] = (*criteria[number], row, found)
    return [drawn[cell] for cell in sorted(drawn)]


def _reads_records(criterion: Criterion) -> bool:
    return any(isinstance(one, Finding | Measure | Result | Healthy) for one in clauses_in(criterion.tree))


def _area(condition: str) -> str:
    """Every tumour is one area. Another illness belongs to the heading above it, such as "kidney disease"."""
    terms = terminology()
    above = {name for found in terms.mentions(condition)[:1] for name in terms.lineage(found.term)}
    headings = sorted(name for name in above if terms[name].broad and not terms[name].parents)
    return "tumor" if "tumor" in above else headings[0] if headings else ""
