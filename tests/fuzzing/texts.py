"""The targets whose input is text: criteria, quantities and notes."""

import math
import re
import tomllib
from contextlib import suppress
from datetime import date
from functools import cache
from pathlib import Path, PurePosixPath

from clinic_app.files.sources import Source
from clinic_app.patients.formats.note_dates import own_dates
from clinic_app.tables import BadCell, Spelling, Table, rows_of
from ml.deepenroll.check import assess, check
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import read_criteria, read_criterion
from ml.deepenroll.trial import Trial
from ml.language.notes import read_note
from ml.language.terminology import terminology
from ml.language.times import times_in
from ml.language.units import convert, is_unit, same_unit, unit_at
from ml.language.values import values_in
from ml.language.words import with_plain_letters
from ml.records import Days, Person, Sex
from tests.fuzzing.mutations import Target, mutated_text

ROOT = Path(__file__).parents[2]
TODAY = date(2026, 6, 1)
BORN = Days.on(date(1961, 4, 25))
CHART = """Type 2 diabetes since 2015, on metformin 500 mg twice daily. HbA1c 8.1%. Creatinine 1.4 mg/dL. BP 150/95.
Weight 82 kg. Height 170 cm. Platelets 90 K/uL. ALT 61 U/L. ECOG 1. Stroke 3 months ago. No asthma. HBsAg negative.
Stage III breast cancer, s/p mastectomy in 2019. Allergic to penicillin. Mother had heart failure. Never smoker."""


def _criteria_examples() -> list[str]:
    cases = "".join(path.read_text("utf-8") for path in sorted(ROOT.glob("tests/ml/deepenroll/*cases.txt")))
    headings = {"in": "Inclusion", "ex": "Exclusion"}
    items = [f"{headings[kind]} Criteria:\n* {text}" for kind, text in re.findall(r"^(in|ex): (.+)", cases, re.M)]
    trials = tomllib.loads((ROOT / "fixtures/demo/trials.toml").read_text("utf-8"))
    layouts = [text for text in _strings_in("tests/ml/deepenroll/test_criteria.py") if "\n" in text]
    return [*items, *layouts, *(trial["eligibility"] for trial in trials.values())]


def _strings_in(*patterns: str) -> list[str]:
    """The sentences that our tests hand to these parsers."""
    programs = "".join(path.read_text("utf-8") for pattern in patterns for path in sorted(ROOT.glob(pattern)))
    return [text.replace("\\n", "\n") for text in dict.fromkeys(re.findall(r'"([^"\n]*)"', programs)) if len(text) > 3]


def _note_examples() -> list[str]:
    found = _strings_in(
        "tests/ml/language/test_n*.py", "tests/ml/language/test_sentences.py", "tests/**/test_note_*.py"
    )
    return [CHART, *(text for text in found if " " in text)]


def _quantity_examples() -> list[str]:
    found = _strings_in(
        "tests/ml/language/test_notes.py", "tests/ml/language/test_units.py", "tests/tables/test_tables.py"
    )
    return [text for text in found if re.search(r"[\d/]|ago|since", text)]


@cache
def _cohort() -> Cohort:
    people = [Person("charted", sex=Sex.FEMALE, born=BORN), Person("blank")]
    return Cohort(people, read_note(CHART, patient="charted", written=TODAY).facts)


def _read_and_judge(text: str) -> None:
    for criterion in read_criteria(Trial("T", "A trial in gout", text, conditions=("Gout",), minimum_age="18 Years")):
        assert criterion.span is None or text[slice(*criterion.span)] == criterion.text
        assert criterion.reading()
        standings = check(criterion, _cohort(), TODAY).standings
        assert assess(criterion, _cohort(), 0, TODAY).standing == standings[0]


def _read_note(text: str) -> None:
    written = next(iter(own_dates(text, TODAY)), TODAY)
    note = read_note(text, patient="p", written=written)
    for fact in note.facts:
        assert all(days.earliest <= days.latest for days in (fact.start, fact.end, note.born) if days)
        assert not fact.quantity or (fact.quantity.low <= fact.quantity.high and str(fact.quantity))
    check(read_criterion("inclusion", "HbA1c > 7% or stroke"), Cohort([Person("p", born=note.born)], note.facts), TODAY)


def _read_quantities(text: str) -> None:
    """As running text, as a unit and as a table's cell."""
    terms = terminology()
    for value in values_in(plain := with_plain_letters(text), terms.mentions(text)):
        assert not value.quantity or (value.quantity.low <= value.quantity.high and str(value.quantity))
    for time in times_in(plain, TODAY, BORN):
        assert time.days.earliest <= time.days.latest <= TODAY
    for number in re.finditer(r"\d+", text):
        unit_at(text, number.end())
    for part in {text, *text.split()[:8]}:
        assert same_unit(part, part) or is_unit(part)
        for analyte in ("hemoglobin", "creatinine", "body temperature"):
            assert not math.isnan(convert(1.5, part, terms[analyte]) or 0)
        _read_cell(part)


def _read_cell(text: str) -> None:
    table = Table(Source(PurePosixPath("a.csv"), Path()), header=("cell",))
    for is_european in (True, False):
        [row] = rows_of(table, Spelling(is_european, is_european), sample=[(2, [text])])
        assert math.isfinite(row.figure("cell") or 0)
        with suppress(BadCell):
            row.instant("cell", row.days("cell"))


def _on_text(examples, run) -> Target:
    return Target(
        examples=cache(lambda: [text.encode() for text in examples()]),
        mutated=lambda data, donor, random: mutated_text(_text(data), _text(donor), random).encode(),
        run=lambda data: run(_text(data)),
    )


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


CRITERIA = _on_text(_criteria_examples, _read_and_judge)
QUANTITIES = _on_text(_quantity_examples, _read_quantities)
NOTES = _on_text(_note_examples, _read_note)
