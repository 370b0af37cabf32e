import math
import re
from dataclasses import replace
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.deepenroll.bounds import Limit, Range
from ml.deepenroll.check import assess, check, check_clause, judge, matched, touches
from ml.deepenroll.clauses import Measure
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import read_criteria, read_criterion
from ml.deepenroll.judging.verdicts import Occasion
from ml.deepenroll.standings import Reason, Standing
from ml.deepenroll.trial import Trial
from ml.deepenroll.walks import clauses_in
from ml.language.notes import read_note
from ml.language.terminology import Term
from ml.records import Code, Concept, Days, Fact, Kind, Person, Quantity, Sex, Status, Subject, System

TODAY = date(2026, 6, 1)
KINDS = {"has": Kind.CONDITION, "takes": Kind.MEDICATION, "had": Kind.PROCEDURE, "allergic to": Kind.ALLERGY}
MARKS = {
    "ended": {"status": Status.ENDED},
    "undated": {"start": None},
    "refuted": {"status": Status.ABSENT},
    "planned": {"status": Status.PLANNED},
    "unsure": {"certain": False},
    "in family": {"subject": Subject.FAMILY},
    "in hospital": {"inpatient": True},
}
EITHER = {"pass": {"passes", "presumed_pass"}, "open": {"unknown", "presumed_fail"}}


def ago(days):
    return Days.on(TODAY - timedelta(int(str(days).rstrip("d"))))


def marked(fact, mark):
    word, _, rest = mark.partition(" ")
    if mark in MARKS:
        return replace(fact, **MARKS[mark])
    if word == "normal":
        low, high = (float(limit) if limit else None for limit in rest.split(".."))
        return replace(fact, quantity=replace(fact.quantity, normal_low=low, normal_high=high))
    if word == "billed":
        return replace(fact, status=Status.MENTIONED, start=None, recorded=ago(rest).latest)
    if word == "ended":
        return replace(fact, status=Status.ENDED, end=ago(rest))
    if word in ("by", "in"):
        return replace(fact, **{"route" if word == "by" else "specimen": rest})
    return replace(fact, start=ago(mark), end=fact.end and ago(mark))


def fact_of(patient, text):
    said, *marks = text.split(", ")
    if verb := next((verb for verb in KINDS if said.startswith(f"{verb} ")), None):
        fact = Fact(patient, Concept(KINDS[verb], said.removeprefix(f"{verb} ")), start=ago(400))
        if verb == "had":
            fact = replace(fact, status=Status.ENDED, end=fact.start)
    else:
        name, value = said.split(" = ")
        fact = Fact(patient, Concept(Kind.MEASUREMENT, name), start=ago(3), result=value)
        if number := re.fullmatch(r"([<>]?)([\d.]+) ?(.*)", value):
            exact = float(number[2])
            bounds = {"<": (-math.inf, math.nextafter(exact, 0)), ">": (math.nextafter(exact, math.inf), math.inf)}
            fact = replace(fact, result="", quantity=Quantity(*bounds.get(number[1], (exact, exact)), number[3]))
    for mark in marks:
        fact = marked(fact, mark)
    return fact


def record_of(text, patient="p"):
    person, facts = Person(patient, sex=Sex.FEMALE, born=Days.on(date(1971, 1, 15))), []
    for part in text.split("; "):
        word, _, rest = part.partition(" ")
        if word == "male":
            person = replace(person, sex=Sex.MALE)
        elif word == "age":
            person = replace(person, born=Days.on(date(TODAY.year - int(rest), 1, 15)))
        elif word == "born":
            year = len(rest) == 4 and Days(date(int(rest), 1, 1), date(int(rest), 12, 31))
            person = replace(person, born=year or Days.on(date.fromisoformat(rest)))
        elif note := re.fullmatch(r"note(?: (\d+)d)?: (.*)", part):
            facts += read_note(note[2], patient=patient, written=ago(note[1] or 0).latest).facts
        elif word != "-":
            facts.append(fact_of(patient, part))
    return person, facts


def cohort_of(*records):
    made = [record_of(record, f"p{number}") for number, record in enumerate(records)]
    return Cohort([person for person, _ in made], [fact for _, facts in made for fact in facts])


@cache
def criterion_of(line):
    return read_criterion("inclusion" if line.startswith("in:") else "exclusion", line[4:])


def assessed(line, record):
    return assess(criterion_of(line), cohort_of(record), 0, TODAY)


def read_cases():
    tables = (Path(__file__).with_name(name).read_text(encoding="utf-8") for name in ("cases.txt", "judging_cases.txt"))
    for line in "".join(tables).splitlines():
        if line.startswith(("in:", "ex:")):
            criterion = line
        elif line.startswith(" "):
            yield criterion, *line.strip().rsplit(" -> ", 1)


CASES = list(read_cases())
CRITERIA = list(dict.fromkeys(criterion for criterion, _, _ in CASES))
RECORD_PARTS = sorted({part for _, record, _ in CASES for part in record.split("; ")})


@pytest.mark.parametrize(("criterion", "record", "expected"), CASES)
def test_each_case_in_the_table_gets_its_standing(criterion, record, expected):
    standing = assessed(criterion, record).standing.name.lower()
    named = expected.removeprefix("not ")
    assert (standing in EITHER.get(named, {named})) == (named == expected), (
        standing,
        criterion_of(criterion).reading(),
    )


@settings(max_examples=12)
@given(st.randoms(use_true_random=False))
def test_a_cohort_gives_each_patient_the_standing_they_get_alone_and_settles_nothing_uncited(random):
    for line in random.sample(CRITERIA, 12):
        own = [part for criterion, record, _ in CASES if criterion == line for part in record.split("; ")]
        records = ["; ".join(random.choices(own, k=3) + random.choices(RECORD_PARTS, k=2)) for _ in range(6)]
        cohort, criterion = cohort_of(*records), criterion_of(line)
        together = check(criterion, cohort, TODAY)
        for row, record in enumerate(records):
            alone = assessed(line, record)
            assert together.standings[row] == alone.standing, (line, record)
            assert together.open_to_model[row] == (alone.reason is Reason.NOT_UNDERSTOOD)
            assert alone.evidence or alone.reason, (line, record)
            assert [one.text for one in assess(criterion, cohort, row, TODAY).evidence] == [
                one.text for one in alone.evidence
            ]


def test_the_order_of_facts_does_not_matter():
    person, facts = record_of("; ".join(RECORD_PARTS))
    forwards, backwards = Cohort([person], facts), Cohort([person], facts[::-1])
    for criterion in map(criterion_of, CRITERIA[::3]):
        assert check(criterion, forwards, TODAY).standings == check(criterion, backwards, TODAY).standings


@pytest.mark.parametrize(
    ("criterion", "record", "reason", "cited"),
    [
        ("in: HbA1c > 7%", "-", Reason.MISSING, []),
        ("in: HbA1c > 7%", "HbA1c = 8 %, 900d", Reason.STALE, ["HbA1c 8 %"]),
        ("in: HbA1c > 7%", "HbA1c = 8 %; HbA1c = 6 %", Reason.CONFLICTING, ["HbA1c 8 %", "HbA1c 6 %"]),
        ("in: HbA1c > 7%", "HbA1c = >6 %", Reason.IMPRECISE, ["HbA1c > 6 %"]),
        ("in: HbA1c > 7%", "HbA1c = 6 %, 50d; HbA1c = 8 %", None, ["HbA1c 8 %"]),
        ("in: Gout", "has Asthma", Reason.NOT_ON_RECORD, []),
        ("ex: Disabling gout", "has Gout", Reason.NOT_UNDERSTOOD, ["Gout"]),
        ("ex: Gout", "has Gout; has Gout, refuted, 5d", Reason.CONFLICTING, ["Gout", "Gout (denied or ruled out)"]),
        ("ex: Gout or asthma", "has Asthma; has Gout, in family", None, ["Asthma"]),
        ("in: Willing to keep a diary", "-", Reason.ASK_AT_VISIT, []),
        ("in: Age 60 or over", "-", None, ["Age 55 years (born 1971-01-15)"]),
    ],
)
def test_an_assessment_gives_its_reason_and_the_facts_that_decide_it(criterion, record, reason, cited):
    assessment = assessed(criterion, record)
    assert (assessment.reason, [one.text for one in assessment.evidence]) == (reason, cited)


def test_a_derived_value_is_marked_and_shown_with_its_inputs():
    derived, *inputs = assessed("in: BMI > 20", "Body weight = 81 kg; Body height = 180 cm").evidence
    assert derived.derived
    assert derived.text.startswith("BMI 25 ")
    assert [one.fact.concept.name for one in inputs] == ["Body weight", "Body height"]


def test_the_later_of_one_days_timed_values_counts():
    person, (high, low) = record_of("Potassium = 6 mmol/L; Potassium = 4 mmol/L")
    cohort = Cohort([person], [replace(high, instant=100), replace(low, instant=200)])
    assert assess(criterion_of("ex: Potassium > 5.5 mmol/L"), cohort, 0, TODAY).standing is Standing.PASSES


def test_the_model_is_never_asked_for_a_missing_value():
    cohort = cohort_of("has Heart failure", "has Heart failure; Ejection fraction = 30 %")
    checked = check(criterion_of("in: Troublesome heart failure with LVEF < 40%"), cohort, TODAY)
    assert checked.open_to_model.tolist() == [False, True]


def test_a_patient_with_shifted_dates_is_judged_on_their_own_day():
    shifted = Person("shifted", born=Days.on(date(2100, 1, 1)), as_of=date(2150, 3, 1))
    stroke = Fact("shifted", Concept(Kind.CONDITION, "Stroke"), start=Days.on(date(2150, 2, 1)))
    cohort = Cohort([shifted, replace(shifted, id="plain", as_of=None)], [stroke, replace(stroke, patient="plain")])
    standings = check(criterion_of("ex: Stroke within 3 months"), cohort, TODAY).standings
    assert standings.tolist() == [Standing.FAILS, Standing.PRESUMED_PASS]


def test_an_empty_cohort_and_an_empty_record_can_be_checked():
    for criterion in map(criterion_of, CRITERIA):
        assert len(check(criterion, Cohort([], []), TODAY).standings) == 0
        assert abs(assess(criterion, Cohort([Person("blank")], []), 0, TODAY).standing) < Standing.PASSES


def test_one_cohorts_criterion_rules_out_only_those_whom_the_other_cohorts_rule_out_too():
    text = "Inclusion Criteria:\nCohort A:\n* Age 18 to 40 years\nCohort B:\n* Age 65 years or older"
    young = read_criteria(Trial("T", "", text))[0]
    standings = check(young, cohort_of("age 30", "age 50", "age 70"), TODAY).standings
    assert standings.tolist() == [Standing.PASSES, Standing.FAILS, Standing.PRESUMED_PASS]


def test_moving_the_day_ends_a_washout_for_each_patient_in_their_own_time():
    cohort = cohort_of(*["takes Prednisone, 30d, ended 10d"] * 2)
    checked = check(criterion_of("ex: Prednisone within 4 weeks"), cohort, TODAY, days_ahead=[18, 19])
    assert checked.standings.tolist() == [Standing.FAILS, Standing.PRESUMED_PASS]


def test_an_assumed_clause_takes_that_truth_and_the_others_are_still_judged():
    criterion, cohort = criterion_of("in: Gout and HbA1c > 7%"), cohort_of("has Gout", "-")
    measure = next(clause for clause in clauses_in(criterion.tree) if isinstance(clause, Measure))
    assert check_clause(measure, cohort, TODAY).standings.tolist() == [Standing.UNKNOWN] * 2
    assumed = check(criterion, cohort, TODAY, assume={measure: Standing.PASSES})
    assert assumed.standings.tolist() == [Standing.PASSES, Standing.PRESUMED_FAIL]


def test_a_coordinators_links_decide_which_recorded_names_count():
    cohort = cohort_of("has Gout; has Gout, 9d", "has Gout", "has Sore toe", "has Gouty arthritis")
    (gout,) = clauses_in(criterion_of("in: Gout").tree)
    assert [(one.name, one.patients) for one in matched(gout, cohort)] == [("Gout", 2), ("Gouty arthritis", 1)]
    corrected = replace(gout, also=("Sore toe",), never=("Gout",))
    assert check_clause(corrected, cohort, TODAY).standings.tolist() == [-1, -1, 2, 2]
    assert [one.name for one in matched(corrected, cohort, rows=[0, 2])] == ["Sore toe"]


def test_a_linked_name_counts_as_the_analyte():
    cohort = cohort_of("Sugar over three months = 9 %")
    (measure,) = clauses_in(criterion_of("in: HbA1c > 7%").tree)
    assert check_clause(replace(measure, also=("Sugar over three months",)), cohort, TODAY).standings == Standing.PASSES


@settings(max_examples=4)
@given(st.randoms(use_true_random=True))
def test_clauses_judged_on_one_occasion_agree_with_each_judged_afresh_and_untouched_ones_with_a_blank_record(random):
    cohort, blank = cohort_of("; ".join(random.choices(RECORD_PARTS, k=25))), Cohort([Person("")], [])
    shared = Occasion(cohort, TODAY)
    for clause in dict.fromkeys(clause for line in CRITERIA for clause in clauses_in(criterion_of(line).tree)):
        wanted = random.random() < 0.5
        is_untouched = hasattr(clause, "term") and not touches(clause.term, cohort)
        alone, together = (
            check_clause(clause, blank if is_untouched else cohort, TODAY, wanted=wanted),
            judge(clause, shared, wanted=wanted),
        )
        assert (together.truth, together.reason) == (alone.standings, alone.reasons), clause


def test_the_illness_that_a_trial_studies_does_not_count_against_good_health():
    text = "Inclusion Criteria:\n* Type 2 diabetes\n* In good general health"
    healthy = read_criteria(Trial("T", "", text))[1]
    cohort = cohort_of("has Type 2 diabetes", "has Type 2 diabetes; has Heart failure")
    assert check(healthy, cohort, TODAY).standings.tolist() == [Standing.PRESUMED_PASS, Standing.UNKNOWN]


def test_a_trial_that_needs_no_illness_rules_the_ill_out_of_good_health_whatever_its_title():
    (healthy,) = read_criteria(Trial("T", "A vaccine against dengue", "Inclusion Criteria:\n* Healthy volunteers"))
    assert check(healthy, cohort_of("has Heart failure"), TODAY).standings.tolist() == [Standing.FAILS]


def test_a_test_that_the_vocabulary_lacks_is_compared_in_each_criterions_own_unit():
    occasion = Occasion(cohort_of("Zorblin = 3 mg/L"), TODAY)
    for value, unit in ((2, "mg/L"), (2000, "ug/L")):
        term = Term("phrase:zorblin", "zorblin", Kind.MEASUREMENT, known=False, unit=unit)
        clause = Measure(term, Range(Limit(value, unit=unit)))
        assert judge(clause, occasion, wanted=True).truth == Standing.PASSES


@pytest.mark.parametrize(("condition", "standing"), [("Asthma", -1), ("Immune thrombocytopenia", -2)])
def test_a_normal_result_rules_a_patient_out_only_in_a_trial_of_that_organ(condition, standing):
    text = "Inclusion Criteria:\n* Platelets below 100,000/mm3\n* Platelets of at least 20,000/mm3"
    below, above = read_criteria(Trial("T", "", text, conditions=(condition,)))
    cohort = cohort_of("Platelet count = 250 10*9/L", "Platelet count = 10 10*9/L")
    assert check(below, cohort, TODAY).standings[0] == standing
    assert check(above, cohort, TODAY).standings.tolist() == [Standing.PASSES, Standing.FAILS]


def test_a_clotting_time_that_nobody_has_fails_nobody():
    text = "Inclusion Criteria:\n* PT no greater than 3 seconds"
    (criterion,) = read_criteria(Trial("T", "", text, conditions=("Melanoma",)))
    assert check(criterion, cohort_of("PT = 12 s"), TODAY).standings[0] == Standing.PRESUMED_FAIL


@pytest.mark.parametrize(
    ("wording", "name", "code", "standing"),
    [
        ("Distant metastasis", "Secondary malignant neoplasm of pelvic lymph nodes", "C77.5", Standing.UNKNOWN),
        ("Distant metastasis", "Secondary malignant neoplasm of pleura", "C78.2", Standing.FAILS),
        ("Past thromboembolism", "Embolism and thrombosis of superficial veins of arm", "I82.619", Standing.UNKNOWN),
        ("Past thromboembolism", "Thrombosis due to vascular prosthetic devices", "T82.868A", Standing.UNKNOWN),
        ("Past thromboembolism", "Embolism and thrombosis of femoral vein", "I82.419", Standing.FAILS),
    ],
)
def test_a_code_for_a_borderline_case_of_a_term_fails_nobody(wording, name, code, standing):
    fact = Fact("p", Concept(Kind.CONDITION, name, (Code(System.ICD10, code),)), start=ago(10))
    assert assess(read_criterion("exclusion", wording), Cohort([Person("p")], [fact]), 0, TODAY).standing is standing
