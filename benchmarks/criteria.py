"""Times reading criteria, and the cohort-wide clause check against the same check made one patient at a time.

python -m benchmarks.criteria [PATIENTS]
"""

import resource
import sys
from collections.abc import Callable
from datetime import date
from time import process_time

import numpy as np

from ml.deepenroll.check import assess, check
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.columns import STATUS_CODES, TEXTS, Coded, Columns
from ml.deepenroll.criteria import read_criteria
from ml.deepenroll.trial import Trial
from ml.language.terminology import terminology
from ml.records import Concept, Days, Kind, Person, Sex, Status

TODAY = date(2026, 6, 1)
OFTEN_RECORDED = ("type 2 diabetes", "metformin", "hba1c", "bmi", "creatinine", "alt", "ast", "hypertension")
SAMPLED = 20
ELIGIBILITY = """Inclusion Criteria:
* Men or women aged 30 to 80 years
* Type 2 diabetes diagnosed at least 6 months ago
* HbA1c between 7% and 10% within 90 days
* Treated with metformin, with or without a sulfonylurea
* BMI of 25 kg/m2 or more
* Hemoglobin at least 10 g/dL
* Platelets of 100,000/mm3 or more
* Willing to give written consent
Exclusion Criteria:
* Myocardial infarction, stroke or unstable angina in the past 6 months
* eGFR below 45 mL/min
* ALT or AST above 3 x ULN
* Cancer within 5 years, except basal cell carcinoma
* Use of insulin or systemic corticosteroids
* Severe or uncontrolled hypertension
* Pregnant or breastfeeding
* Type 1 diabetes or a history of ketoacidosis
* Heart failure of NYHA class III or IV
* Serum creatinine above 1.5 mg/dL
* Clinically significant liver disease
* Active infection
* History of pancreatitis
* Bariatric surgery within 2 years
* Alcohol or drug abuse in the past year
* Known allergy to metformin
* Treatment with an anticoagulant
"""


def invented_cohort(patients: int, facts_each: int = 100) -> Cohort:
    """Built straight from columns. A third of the facts are about the few things that the trial above asks about."""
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


def timed(work: Callable[[], object]) -> float:
    started = process_time()
    work()
    return process_time() - started


def main(count: int) -> None:
    criteria = read_criteria(Trial("warm", "", ELIGIBILITY))
    reading = timed(lambda: [read_criteria(Trial(str(number), "", ELIGIBILITY)) for number in range(20)]) / 20
    print(f"Reading {len(criteria)} criteria: {reading * 1e3:.1f} ms")
    started = process_time()
    cohort = invented_cohort(count)
    print(f"Inventing and sorting {len(cohort.row):,} facts: {process_time() - started:.2f} s")
    linking = timed(lambda: cohort.candidates(terminology()["gout"]))
    print(f"Linking {len(cohort.concepts):,} concepts, once: {linking:.2f} s")
    first, again = (timed(lambda: [check(criterion, cohort, TODAY) for criterion in criteria]) for _ in range(2))
    print(f"Checking {count:,} patients: {first:.3f} s at first, then {again:.3f} s")
    cohort.alone(count - 1)  # Indexes the facts by patient, once.
    alone = timed(lambda: [assess(one, cohort, row, TODAY) for row in range(SAMPLED) for one in criteria]) / SAMPLED
    print(f"One patient with evidence: {alone * 1e3:.1f} ms; one by one is {alone * count / again:,.0f} times slower")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
