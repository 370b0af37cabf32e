from collections import Counter
from dataclasses import replace
from datetime import date

import pytest

from clinic_app.demo import patients
from clinic_app.patients.cohorts import load_cohort, load_records
from clinic_app.patients.models import Patient


@pytest.fixture
def stored(coordinator):
    patients.fill(by=coordinator, today=date(2026, 6, 1), count=6)
    return list(Patient.objects.order_by("pk").values_list("pk", flat=True))


def facts_in(cohort):
    return Counter(
        fact for row in range(len(cohort.people)) for fact in cohort.facts_at((cohort.row == row).nonzero()[0])
    )


def test_a_cohort_of_chosen_patients_holds_exactly_their_records(stored):
    people, facts = load_records(stored[1:4])
    cohort = load_cohort(stored[1:4])
    assert facts
    assert (list(cohort.people), facts_in(cohort)) == (people, Counter(facts))


def test_a_cohort_of_everyone_lacks_only_the_record_ids(stored):
    assert facts_in(load_cohort()) == Counter(replace(fact, source="") for fact in load_records()[1])


def test_a_cohort_of_the_living_leaves_out_the_dead_and_their_facts(stored):
    Patient.objects.exclude(pk=stored[2]).update(dead=True)
    assert {fact.patient for fact in facts_in(load_cohort(living=True))} == {str(stored[2])}


def test_a_cohort_of_nobody_is_empty(stored):
    assert load_cohort([]).people == ()
