"""Times reading criteria, and the cohort-wide clause check against the same check made one patient at a time.

python -m benchmarks.criteria [PATIENTS]
"""

import random
import sys
from collections.abc import Callable
from datetime import date, timedelta
from time import process_time

from ml.deepenroll.check import assess, check
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import read_criteria
from ml.deepenroll.trial import Trial
from ml.language.terminology import terminology
from ml.records import Concept, Days, Fact, Kind, Person, Quantity, Sex

TODAY = date(2026, 6, 1)
FACTS_EACH = 40
SAMPLED = 50
ELIGIBILITY = """Inclusion Criteria:
* Men or women aged 30 to 80 years
* Type 2 diabetes diagnosed at least 6 months ago
* HbA1c between 7% and 10% within 90 days
* Treated with metformin, with or without a sulfonylurea
* BMI of 25 kg/m2 or more
Exclusion Criteria:
* Myocardial infarction, stroke or unstable angina in the past 6 months
* eGFR below 45 mL/min
* ALT or AST above 3 x ULN
* Cancer within 5 years, except basal cell carcinoma
* Use of insulin or systemic corticosteroids
* Severe or uncontrolled hypertension
* Pregnant or breastfeeding
"""


def invented_records(count: int) -> tuple[list[Person], list[Fact]]:
    chance = random.Random(0)
    named = ("type 2 diabetes", "metformin", "hba1c", "bmi", "creatinine", "alt", "ast", "hypertension")
    terms = [*terminology(), *[terminology()[name] for name in named] * 150]
    concepts = [(Concept(term.kind, term.name), term.unit) for term in terms]
    days = [Days.on(TODAY - timedelta(ago)) for ago in range(1_000)]
    people = [
        Person(str(number), sex=chance.choice(list(Sex)), born=Days.on(date(chance.randrange(1935, 2005), 3, 9)))
        for number in range(count)
    ]
    facts = []
    for person in people:
        for concept, unit in chance.choices(concepts, k=FACTS_EACH):
            value = chance.uniform(0.5, 40)
            quantity = Quantity(value, value, unit) if concept.kind is Kind.MEASUREMENT else None
            facts.append(Fact(person.id, concept, start=chance.choice(days), quantity=quantity))
    return people, facts


def timed(work: Callable[[], object]) -> float:
    started = process_time()
    work()
    return process_time() - started


def main(count: int) -> None:
    criteria = read_criteria(Trial("warm", "", ELIGIBILITY))
    reading = timed(lambda: [read_criteria(Trial(str(number), "", ELIGIBILITY)) for number in range(20)]) / 20
    print(f"Reading {len(criteria)} criteria: {reading * 1e3:.1f} ms")
    people, facts = invented_records(count)
    started = process_time()
    cohort = Cohort(people, facts)
    print(f"Laying out {len(facts):,} facts: {process_time() - started:.2f} s")
    first, again = (timed(lambda: [check(criterion, cohort, TODAY) for criterion in criteria]) for _ in range(2))
    print(f"Checking {count:,} patients: {first:.3f} s at first, then {again:.3f} s")
    alone = timed(lambda: [assess(one, cohort, row, TODAY) for row in range(SAMPLED) for one in criteria]) / SAMPLED
    print(f"One patient with evidence: {alone * 1e3:.1f} ms; one by one is {alone * count / again:,.0f} times slower")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20_000)
