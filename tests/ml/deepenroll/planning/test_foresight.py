from datetime import date, timedelta

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.deepenroll.check import check
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import read_criterion
from ml.deepenroll.planning.foresight import HORIZON_DAYS, foresee
from ml.deepenroll.planning.foresight import tests_of as named_tests
from ml.deepenroll.planning.grid import Grid
from ml.records import Concept, Days, Fact, Kind, Person, Quantity, Status

TODAY = date(2031, 3, 1)


def foreseen(criteria, people, facts):
    cohort, grid = Cohort(people, facts), Grid.blank(np.ones(len(criteria), bool), len(people))
    grid.standings[:] = np.stack([check(criterion, cohort, TODAY).standings for criterion in criteria], axis=1)
    foresee(criteria, grid, cohort, np.arange(len(people)), TODAY, watched=np.ones(len(people), bool))
    return cohort, grid


def lab(patient, name, value, unit, day=TODAY):
    return Fact(patient, Concept(Kind.MEASUREMENT, name), start=Days.on(day), quantity=Quantity(value, value, unit))


@settings(max_examples=6)
@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 200)), min_size=1, max_size=8))
def test_bisecting_finds_the_day_that_walking_through_the_calendar_does(histories):
    criteria = [
        read_criterion("inclusion", "HbA1c above 7% in the last 120 days"),
        read_criterion("exclusion", "Warfarin in the last 120 days"),
    ]
    people, facts = [Person(str(number)) for number in range(len(histories))], []
    for person, (tested, stopped) in zip(people, histories, strict=True):
        course = {"start": Days.on(date(2020, 1, 1)), "end": Days.on(TODAY - timedelta(stopped))}
        facts.append(Fact(person.id, Concept(Kind.MEDICATION, "Warfarin"), Status.ENDED, **course))
        facts.append(lab(person.id, "HbA1c", 8, "%", TODAY - timedelta(tested)))
    cohort, grid = foreseen(criteria, people, facts)
    for column, criterion in enumerate(criteria):
        days = [check(criterion, cohort, TODAY + timedelta(day)).standings > 0 for day in range(HORIZON_DAYS + 1)]
        assert grid.turns[:, column].tolist() == (np.array(days) != days[0]).argmax(axis=0).tolist()


def test_the_test_named_is_the_one_that_is_lacking():
    criterion = read_criterion("inclusion", "Hemoglobin above 10 g/dL and creatinine below 1.5 mg/dL")
    facts = [
        lab("one", "Hemoglobin", 12, "g/dL"),
        *(lab("low", "Hemoglobin", 9.5, "g/dL"), lab("low", "Creatinine", 1, "mg/dL")),
    ]
    _, grid = foreseen([criterion], [Person("one"), Person("neither"), Person("low")], facts)
    names = [list(named_tests(criterion))[number - 1] for number in grid.tests[:, 0]]
    assert names == ["creatinine", "hemoglobin and creatinine", "hemoglobin"]
    assert grid.near[:, 0].tolist() == [0, 0, 1]


def test_a_failing_value_that_goes_stale_is_no_washout():
    criterion = read_criterion("inclusion", "HbA1c above 7% in the last 30 days")
    assert not foreseen([criterion], [Person("a")], [lab("a", "HbA1c", 5, "%")])[1].turns.any()
