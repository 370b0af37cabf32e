from collections import Counter
from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from ml.deepenroll.cohort import Cohort
from ml.records import Concept, Days, Fact, Kind, Person, Quantity, Status, Subject

PEOPLE = [Person(name) for name in "abcd"]
days = st.none() | st.lists(st.dates(), min_size=2, max_size=2).map(lambda pair: Days(*sorted(pair)))
numbers = st.floats(allow_nan=False)
words = st.sampled_from(["", "one", "two"])
facts = st.builds(
    Fact,
    patient=st.sampled_from("abcz"),
    concept=st.builds(Concept, st.sampled_from(Kind), words),
    status=st.sampled_from(Status),
    subject=st.sampled_from(Subject),
    start=days,
    end=days,
    recorded=st.none() | st.just(date(2026, 6, 1)),
    quantity=st.none() | st.builds(Quantity, numbers, numbers, words, st.none() | numbers, st.none() | numbers),
    instant=st.none() | st.integers(-(10**10), 10**10),
    **dict.fromkeys(("certain", "inpatient"), st.booleans()),
    **dict.fromkeys(("result", "specimen", "route", "visit", "quote", "source"), words),
)


@given(st.lists(facts, max_size=8), st.lists(st.integers(0, 3), unique=True))
def test_each_patients_facts_come_back_unchanged_from_a_cohort_and_from_any_part_of_it(recorded, rows):
    whole = Cohort(PEOPLE, recorded)
    for cohort in (whole, whole.only(rows)):
        for row, person in enumerate(cohort.people):
            assert Counter(cohort.facts_at((cohort.row == row).nonzero()[0])) == Counter(
                fact for fact in recorded if fact.patient == person.id
            )
        for number, concept in enumerate(cohort.concepts):
            assert {fact.concept for fact in cohort.facts_at(cohort.facts_about([number])[0])} == {concept}
    assert whole.only(rows).people == tuple(PEOPLE[row] for row in rows)
