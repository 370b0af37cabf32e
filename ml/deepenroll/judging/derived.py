"""BMI, eGFR, creatinine clearance and corrected calcium, worked out for patients whose records lack them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.bounds import Tense, Window
from ml.deepenroll.clauses import Measure
from ml.deepenroll.cohort import SEX_CODES
from ml.deepenroll.columns import Flags, Indexes
from ml.deepenroll.judging.demographics import ages
from ml.deepenroll.judging.links import Sought
from ml.deepenroll.judging.measures import compare, converted, is_old, readings
from ml.deepenroll.judging.verdicts import IMPRECISE, MISSING, OPEN, STALE, Occasion, Verdict, once_per_occasion
from ml.deepenroll.rules import rules
from ml.deepenroll.standings import Evidence
from ml.language.terminology import terminology
from ml.language.units import convert
from ml.records import Sex

Column = NDArray[np.float64]
_ADULT_YEARS = 18
_SAME_DAY_SPREAD = 1.2  # Inputs of one day that differ by more than this give no single value.


def _body_mass_index(kilograms: Column, centimetres: Column, years: Column, female: Column) -> Column:
    return kilograms / (centimetres / 100) ** 2


def _ckd_epi_2021(creatinine: Column, years: Column, female: Column) -> Column:
    ratio = creatinine / (0.9 - 0.2 * female)
    slope = -0.302 + 0.061 * female
    return 142 * np.minimum(ratio, 1) ** slope * np.maximum(ratio, 1) ** -1.2 * 0.9938**years * (1 + 0.012 * female)


def _cockcroft_gault(creatinine: Column, kilograms: Column, years: Column, female: Column) -> Column:
    return (140 - years) * kilograms / (72 * creatinine) * (1 - 0.15 * female)


def _payne(calcium: Column, albumin: Column, years: Column, female: Column) -> Column:
    return calcium + 0.8 * (4 - albumin)


class _Formula(NamedTuple):
    name: str
    inputs: dict[str, str]  # Term ids, with the unit that `compute` takes.
    compute: Callable[..., Column]
    is_estimate: bool


FORMULAS = {
    "bmi": _Formula("weight and height", {"body weight": "kg", "body height": "cm"}, _body_mass_index, False),
    "egfr": _Formula("CKD-EPI 2021", {"creatinine": "mg/dL"}, _ckd_epi_2021, True),
    "creatinine clearance": _Formula(
        "Cockcroft-Gault", {"creatinine": "mg/dL", "body weight": "kg"}, _cockcroft_gault, True
    ),
    "corrected calcium": _Formula("Payne", {"calcium": "mg/dL", "albumin": "g/dL"}, _payne, True),
}


def with_derived(clause: Measure, recorded: Verdict, occasion: Occasion) -> Verdict:
    """The verdict on recorded values, with a derived one wherever those are missing or stale."""
    formula = FORMULAS.get(clause.term.id)
    if not formula or clause.tense is Tense.EVER:
        return recorded
    value, is_dated, is_stale, used = _derived(occasion, clause.term.id, clause.window)
    if (is_stale := is_stale & (recorded.reason == MISSING)).any():
        recorded = recorded.overruled(is_stale, occasion.verdict(OPEN, STALE, partial(_sources, occasion, used)))
    lacking = (recorded.reason == MISSING) | ((recorded.reason == STALE) & ((recorded.truth == OPEN) | ~is_dated))
    if not (derived := lacking & ~np.isnan(value)).any():
        return recorded

    def within(doubt: float) -> NDArray[np.int8]:
        return compare(clause.range, clause.term, value[:, None] * [1 - doubt, 1 + doubt, np.nan, np.nan])

    truth = (within(0) + within(rules("clinical")["formula_doubt"] * formula.is_estimate)) // 2

    def cite(row: int) -> Iterator[Evidence]:
        sources = _sources(occasion, used, row)
        text = f"{clause.term.name} {value[row]:g} {clause.term.unit}, derived ({formula.name})"
        yield Evidence(text, sources[0].day, derived=True)
        yield from sources

    truth, reason = np.where(is_dated, np.sign(truth), truth), np.where(is_dated, STALE, IMPRECISE)
    return recorded.overruled(derived, occasion.verdict(truth, reason, cite))


def _sources(occasion: Occasion, used: list[Indexes], row: int) -> list[Evidence]:
    return [occasion.cite(facts, row)[0] for facts in used]


@once_per_occasion
def _derived(occasion: Occasion, term_id: str, window: Window | None) -> tuple[Column, Flags, Flags, list[Indexes]]:
    """[patients] the value, or NaN; whether its first input is old; whether any is too old; and each input's facts."""
    formula, inputs, used = FORMULAS[term_id], [], []
    for name, unit in formula.inputs.items():
        term = terminology()[name]
        found = readings(occasion, Sought(term), None if name == "body height" else window)
        values = np.nan_to_num(converted(occasion, term, found)[:, :2], nan=0, posinf=1e9, neginf=0)
        low, high = occasion.lowest(found.rows, values[:, 0], 1e9), occasion.highest(found.rows, values[:, 1], 0)
        usable = (
            found.fresh & ~occasion.anyone(found.rows[found.is_worded]) & (low > 0) & (high <= low * _SAME_DAY_SPREAD)
        )
        inputs.append(np.where(usable, (low + high) / 2, np.nan) / (convert(1, unit, term) or np.nan))
        used.append(found)
    years, sex = ages(occasion, "year").mean(axis=1), occasion.cohort.sex
    female = np.where(sex == SEX_CODES[Sex.UNKNOWN], np.nan, sex == SEX_CODES[Sex.FEMALE])
    value = np.where(years >= _ADULT_YEARS, formula.compute(*inputs, years, female).round(1), np.nan)
    is_dated = is_old(occasion, terminology()[next(iter(formula.inputs))], used[0]) & (not window)
    is_stale = np.all([one.found for one in used], axis=0) & ~np.all([one.fresh for one in used], axis=0)
    return value, is_dated, is_stale & (years >= _ADULT_YEARS), [found.facts for found in used]
