from collections import defaultdict
from datetime import date, timedelta
from statistics import mean

import pytest

from clinic_app.demo import patients
from clinic_app.patients.cohorts import load_records
from ml.records import Sex

TODAY = date(2026, 6, 1)


@pytest.fixture(scope="module")
def cohort():
    return patients.generate(today=TODAY, count=600)


@pytest.fixture(scope="module")
def having(cohort):
    """The patients with a coded fact, by the first word of its name and by each of its codes."""
    holders = defaultdict(set)
    for fact in cohort[1]:
        if not fact.quote:
            for key in (fact.concept.name.split()[0], *(code.value for code in fact.concept.codes)):
                holders[key].add(fact.patient)
    return holders


def test_the_same_people_appear_whatever_the_day(cohort):
    people, _ = patients.generate(today=TODAY + timedelta(100), count=20)
    earlier = [(person.name, person.born.earliest + timedelta(100)) for person in cohort[0][:20]]
    assert [(person.name, person.born.earliest) for person in people] == earlier


def test_everything_happens_between_birth_and_death_or_today(cohort):
    lives = {p.id: (p.born.earliest, p.died.earliest if p.died else TODAY) for p in cohort[0]}
    assert any(person.dead for person in cohort[0])
    for fact in (fact for fact in cohort[1] if not fact.quote):
        born, last_day = lives[fact.patient]
        days = [born, *(days.earliest for days in (fact.start, fact.end) if days), last_day]
        assert days == sorted(days)


def test_conditions_drugs_and_values_go_together(cohort, having):
    men = {person.id for person in cohort[0] if person.sex == Sex.MALE}
    assert having["C79.51"] <= having["C61"] <= men
    assert having["C50.919"].isdisjoint(men)
    assert having["Metformin"] <= having["E11.9"] - having["N18.4"]
    hba1c = defaultdict(list)
    for fact in cohort[1]:
        if fact.concept.name == "Hemoglobin A1c" and fact.quantity:
            hba1c[fact.patient in having["E11.9"] | having["E10.9"]].append(fact.quantity.low)
    assert mean(hba1c[False]) < 6 < 7 < mean(hba1c[True])


def test_filling_twice_stores_each_patient_once(administrator):
    for _ in range(2):
        patients.fill(by=administrator, today=TODAY, count=30)
    assert [len(part) for part in load_records()] == [len(part) for part in patients.generate(today=TODAY, count=30)]
