from datetime import date, timedelta
from random import Random

import numpy as np
import pytest

from ml.deepenroll.check import check
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import read_criterion
from ml.deepenroll.planning import outlook
from ml.deepenroll.planning.foresight import HORIZON_DAYS, foresee
from ml.deepenroll.planning.foresight import tests_of as named_tests
from ml.deepenroll.planning.grid import RECHECK_DAYS, Grid
from ml.deepenroll.standings import Tier
from ml.deepenroll.tiers import tiers_of
from ml.records import Concept, Days, Fact, Kind, Person, Quantity, Status

TODAY = date(2031, 3, 1)


def foreseen(criteria, people, facts, watched=True):
    cohort, grid = Cohort(people, facts), Grid.blank(np.ones(len(criteria), bool), len(people))
    grid.standings[:] = np.stack([check(criterion, cohort, TODAY).standings for criterion in criteria], axis=1)
    grid.rows["tier"], grid.rows["ceiling"] = tiers_of(grid.standings.min(axis=1), Tier.ELIGIBLE), Tier.ELIGIBLE
    foresee(criteria, grid, cohort, np.arange(len(people)), TODAY, watched=np.full(len(people), watched))
    return cohort, grid


def lab(patient, name, value, unit, day=TODAY):
    return Fact(patient, Concept(Kind.MEASUREMENT, name), start=Days.on(day), quantity=Quantity(value, value, unit))


def course(patient, drug, days_ago):
    days = {"start": Days.on(date(2020, 1, 1)), "end": Days.on(TODAY - timedelta(days_ago))}
    return Fact(patient, Concept(Kind.MEDICATION, drug), Status.ENDED, **days)


def event(patient, name, days_ago):
    return Fact(patient, Concept(Kind.CONDITION, name), start=Days.on(TODAY - timedelta(days_ago)))


@pytest.fixture(scope="module")
def ward():
    """Criteria that open, close and go stale, and 300 records that differ in every date and value."""
    criteria = [
        read_criterion("inclusion", "Myocardial infarction 30 to 110 days ago"),
        read_criterion("inclusion", "HbA1c above 7% in the last 120 days"),
        read_criterion("exclusion", "Warfarin in the last 60 days, or ALT above 90 U/L"),
    ]
    random, people, facts = Random(0), [Person(str(number)) for number in range(300)], []
    for person in people:
        infarction = event(person.id, "Myocardial infarction", random.randrange(400 if random.random() < 0.9 else 30))
        hba1c = lab(person.id, "HbA1c", random.choice([6, 8, 8, 9]), "%", TODAY - timedelta(random.randrange(150)))
        alt = lab(person.id, "ALT", random.choice([20, 30, 40, 200]), "U/L")
        others = hba1c, alt, course(person.id, "Warfarin", random.randrange(120))
        facts += [infarction, *(fact for fact in others if random.random() < 0.7)]
    return criteria, people, facts


def standings_on(day, criteria, cohort):
    return np.stack([check(criterion, cohort, TODAY + timedelta(day)).standings for criterion in criteria], axis=1)


def test_the_calendar_has_what_screening_again_on_each_day_finds(ward):
    cohort, grid = foreseen(*ward, watched=False)
    days = np.stack([standings_on(day, ward[0], cohort) for day in range(HORIZON_DAYS + 1)])
    tiers = tiers_of(days.min(axis=2), Tier.ELIGIBLE)
    events = outlook.calendar(grid, np.ones(len(grid), bool))
    assert {one.turn for one in events} == set(outlook.Turn)
    assert all(outlook.tier_after(grid, one) == tiers[one.days_ahead, one.place] for one in events)

    is_candidate = tiers >= Tier.POSSIBLE
    opening = np.flatnonzero(~is_candidate[0] & is_candidate.any(axis=0) & (days[0, :, 1] >= 0))
    opens = {one.place: one.days_ahead for one in events if one.turn == "opens"}
    assert opens == {place: is_candidate[:, place].argmax() for place in opening}

    out_on = np.where(is_candidate.all(axis=0), HORIZON_DAYS, is_candidate.argmin(axis=0))
    lapsing = np.argwhere(is_candidate[0, :, None] & (days[0] > 0) & (days <= 0).any(axis=0)).tolist()
    lapses = {(place, column, (days[:, place, column] <= 0).argmax()) for place, column in lapsing}
    listed = {(one.place, one.column, one.days_ahead) for one in events if one.turn != "opens"}
    assert listed == {lapse for lapse in lapses if lapse[2] <= out_on[lapse[0]]}


def test_a_question_settles_those_whom_any_result_decides(ward):
    criteria, people, facts = ward
    _, grid = foreseen(*ward, watched=False)
    found = outlook.questions(grid, [list(named_tests(one)) for one in criteria], np.ones(len(grid), bool))
    settles = {question.test: question.settles for question in found}
    for name, unit, values in ("HbA1c", "%", (5, 9)), ("ALT", "U/L", (20, 300)):
        results = ([lab(person.id, name, value, unit) for person in people] for value in values)
        unmeasured = [fact for fact in facts if fact.concept.name != name]
        worst = [standings_on(0, criteria, Cohort(people, unmeasured + new)).min(axis=1) for new in results]
        assert settles[name].any()
        assert settles[name].tolist() == ((grid.rows["tier"] == Tier.POSSIBLE) & np.all(worst, axis=0)).tolist()


def test_worth_rechecking_are_those_whom_good_results_and_four_weeks_let_in(ward):
    criteria, people, facts = ward
    _, grid = foreseen(*ward, watched=False)
    good = [lab(person.id, *result) for person in people for result in (("HbA1c", 8, "%"), ("ALT", 20, "U/L"))]
    cohort = Cohort(people, [fact for fact in facts if not fact.quantity] + good)
    worst_by_day = [standings_on(day, criteria, cohort).min(axis=1) for day in range(RECHECK_DAYS + 1)]
    expected = ~grid.is_candidate & (np.max(worst_by_day, axis=0) >= 0)
    assert expected.any()
    assert grid.worth_rechecking.tolist() == expected.tolist()


def test_a_washout_is_not_worth_waiting_for_if_a_birthday_rules_them_out_first():
    criteria = [
        read_criterion("inclusion", "Age 30 to 70 years"),
        read_criterion("exclusion", "Warfarin in the last 30 days"),
    ]
    people = [Person(name, born=Days.on(date(1960, 3, day))) for name, day in (("too late", 12), ("in time", 13))]
    _, grid = foreseen(criteria, people, [course(person.id, "Warfarin", 20) for person in people])
    assert grid.turns.tolist() == [[11, 11], [12, 11]]
    assert grid.worth_rechecking.tolist() == [False, True]


def test_nobody_is_asked_to_repeat_an_antibody_test():
    criteria = [read_criterion("exclusion", f"Positive {name}") for name in ("HIV test", "urine drug screen")]
    concepts = (Concept(Kind.MEASUREMENT, name) for name in ("HIV antibody", "Urine drug screen"))
    facts = [Fact("a", concept, start=Days.on(TODAY), result="Positive") for concept in concepts]
    _, grid = foreseen(criteria, [Person("a")], facts)
    assert (grid.obstacles.tolist(), grid.tests.tolist()) == ([[True, True]], [[0, 1]])


def test_a_record_with_shifted_dates_is_promised_no_day():
    criterion = read_criterion("exclusion", "Warfarin in the last 30 days")
    people = [Person("shifted", as_of=TODAY), Person("real")]
    _, grid = foreseen([criterion], people, [course(person.id, "Warfarin", 20) for person in people])
    assert grid.turns[:, 0].tolist() == [0, 11]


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
