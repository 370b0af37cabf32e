"""A cohort that is already in memory, with far more distinct concepts than the demo's patients have."""

from datetime import date

import numpy as np

from ml.deepenroll.cells import TEXTS
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.columns import STATUS_CODES, Coded, Columns
from ml.language.terminology import terminology
from ml.records import Concept, Days, Kind, Person, Sex, Status

TODAY = date(2026, 6, 1)
OFTEN_RECORDED = ("type 2 diabetes", "metformin", "hba1c", "bmi", "creatinine", "alt", "ast", "hypertension")


def invented_cohort(patients: int, facts_each: int = 100) -> Cohort:
    """Built straight from columns. A third of the facts are about the few things that `trials.TRIAL` asks about."""
    chance, size = np.random.default_rng(0), patients * facts_each
    terms = [*(terminology()[name] for name in OFTEN_RECORDED), *terminology()]
    terms = list(dict.fromkeys(terms))
    picks = np.where(
        chance.random(size) < 1 / 3,
        *(chance.integers(n, size=size, dtype=np.int32) for n in (len(OFTEN_RECORDED), len(terms))),
    )
    units = list(dict.fromkeys(["", *(term.unit for term in terms)]))
    is_measured = np.array([term.kind is Kind.MEASUREMENT for term in terms])[picks]
    values = np.full((size, 4), np.nan)
    values[is_measured, :2] = chance.uniform(0.5, 40, (is_measured.sum(), 1))
    days = (TODAY.toordinal() - 50 * chance.integers(20, size=size)).astype(np.float32)
    columns = Columns(
        row=np.repeat(np.arange(patients, dtype=np.int32), facts_each),
        concept=Coded(picks, [Concept(term.kind, term.name) for term in terms]),
        status=np.full(size, STATUS_CODES[Status.ACTIVE], np.int8),
        certain=np.ones(size, bool),
        start=np.column_stack([days, days]),
        end=np.full((size, 2), np.nan, np.float32),
        recorded=days,
        instant=np.full(size, np.nan),
        values=values,
        unit=Coded(np.array([units.index(term.unit) for term in terms], np.int32)[picks], units),
        **{name: np.zeros(size, bool) for name in ("family", "inpatient", "quoted")},
        **{name: Coded(np.zeros(size, np.int32), [""]) for name in TEXTS if name != "unit"},
    )
    del values, picks, days  # The cohort frees each column as it sorts it.
    people = [
        Person(str(number), sex=(Sex.FEMALE, Sex.MALE)[number % 2], born=Days.on(date(1935 + number % 71, 3, 9)))
        for number in range(patients)
    ]
    return Cohort(people, columns)
