from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.deepenroll.check import assess
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import LONGEST_TEXT, read_criteria, read_criterion
from ml.deepenroll.rules import rules
from ml.deepenroll.standings import Standing
from ml.deepenroll.trial import Trial
from ml.errors import BadInput
from ml.language.terminology import terminology
from ml.language.words import with_plain_letters
from ml.records import Concept, Days, Fact, Kind, Person, Sex
from tests.ml.language.letters import with_look_alikes

PLAIN = [("inclusion", "Age 18 or older"), ("inclusion", "Gout"), ("exclusion", "Asthma"), ("exclusion", "Epilepsy")]


def criteria_of(text, **fields):
    return read_criteria(Trial("T", fields.pop("title", ""), text, **fields))


def split(text):
    return [(criterion.kind, " ".join(criterion.text.split())) for criterion in criteria_of(text)]


def standing(criterion, *conditions):
    person = Person("p", sex=Sex.FEMALE, born=Days.on(date(1970, 1, 1)))
    cohort = Cohort([person], [Fact("p", Concept(Kind.CONDITION, name)) for name in conditions])
    return assess(criterion, cohort, 0, date(2026, 6, 1)).standing


@pytest.mark.parametrize(
    "text",
    [
        "Inclusion Criteria:\n\n* Age 18 or older\n* Gout\n\nExclusion Criteria:\n\n* Asthma\n* Epilepsy",
        "\ufeffINCLUSION CRITERIA\r\n1. Age 18 or older\r\n2. Gout\r\n"
        "EXCLUSION CRITERIA\r\n1) Asthma\r\n2) Epilepsy\r\n",
        "Inclusion:\rAge 18 or older\rGout\rExclusion:\rAsthma\rEpilepsy",
        "**Key inclusion criteria:**\n•\tAge 18 or older\n•\tGout\n## Key exclusion criteria\n•\tAsthma\n•\tEpilepsy",
        "5.1 Inclusion Criteria\n5.1.1 Age 18 or older\n5.1.2 Gout\n"
        "5.2 Exclusion Criteria\n5.2.1 Asthma\n5.2.2 Epilepsy",
        "Inclusion Criteria:- Age 18 or older- Gout\nExclusion Criteria:- Asthma- Epilepsy",
        "Patients must have:\n- Age 18 or older\n- Gout\n"
        "Patients with any of the following are excluded:\n- Asthma\n- Epilepsy",
        "You may be eligible if you:\n(a) Age 18 or older\n(b) Gout\n\n"
        "You are not eligible if you have:\n(a) Asthma\n(b) Epilepsy",
        "        Inclusion Criteria:\n\n          -  Age 18\n             or older\n\n          -  Gout\n\n"
        "        Exclusion Criteria:\n\n        Other:\n\n          -  Asthma\n\n          -  Epilepsy\n",
        "Inclusion criteria\nTo be eligible, subjects must meet all of the following:\n1. Age 18 or older\n2. Gout\n"
        "Exclusion criteria\nSubjects meeting any of the following will not be enrolled:\n1. Asthma\n2. Epilepsy",
    ],
)
def test_every_layout_gives_the_same_criteria(text):
    assert split(text) == PLAIN


def test_an_item_is_not_cut_at_abbreviations_numbers_or_a_reference_to_the_other_section():
    item = r"No E. coli infection vs. colonisation, ALT \< 1.5 x ULN (see exclusion criteria)"
    assert split(f"Inclusion Criteria:\n* {item}\n* Gout") == [("inclusion", item), ("inclusion", "Gout")]


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("* One of the following:\n  * Gout\n  * Asthma", "Needs: gout or asthma"),
        ("1. At least two of:\na. Gout\nb. Asthma\nc. Epilepsy", "Needs: at least 2 of: gout; asthma; epilepsy"),
        ("* Gout, or\n* Asthma", "Needs: gout or asthma"),
        ("* Gout\n\nOR\n\n* Asthma", "Needs: gout or asthma"),
        ("* Adequate organ function:\n  * ALT < 80\n  * AST < 80", "Needs: ALT < 80 and AST < 80"),
        ("Age:\n\n* 18 and over", "Needs: age ≥ 18 years"),
        ("* No cancer except:\n  * Basal cell carcinoma", "Rules out: cancer [other than basal cell carcinoma]"),
        ("Excluded within 2 weeks of entry:\n* Warfarin", "Rules out: warfarin [in the last 2 weeks]"),
        ("Allowed:\n* Warfarin\n* Aspirin", "A remark that rules nobody out"),
        ("* Patients must not have:\n  * Gout\n  * Asthma", "Rules out: gout or asthma"),
    ],
)
def test_children_and_alternatives_make_one_criterion(text, reading):
    assert [criterion.reading() for criterion in criteria_of(f"Inclusion Criteria:\n\n{text}")] == [reading]


def test_without_headings_each_sentence_gives_its_own_polarity():
    text = "Adults with gout. Those with asthma are excluded. Inhalers are allowed."
    assert split(text) == [
        ("inclusion", "Adults with gout."),
        ("exclusion", "Those with asthma are excluded. Inhalers are allowed."),
    ]


def test_a_list_that_has_lost_its_line_breaks_is_taken_apart():
    text = "PATIENT CHARACTERISTICS: Age: 18 to 70 Life expectancy: Not specified Hepatic: Bilirubin under 2 No gout"
    assert [words for _, words in split(text)] == ["Age: 18 to 70", "Bilirubin under 2", "No gout"]


def test_items_after_a_lead_in_that_has_lost_its_nesting_rule_nobody_out():
    *_, skin = criteria_of("Exclusion Criteria:\n* Cancer, apart from these:\n* Basal cell carcinoma")
    assert standing(skin, "Basal cell carcinoma") is Standing.UNKNOWN


@pytest.mark.parametrize("exclusion", ["Any other cancer", "History of malignancy"])
def test_a_trial_does_not_exclude_the_illness_that_it_studies(exclusion):
    named = criteria_of(f"Exclusion Criteria:\n* {exclusion}", conditions=("Breast Cancer",))[-1]
    needed = criteria_of(f"Inclusion Criteria:\n* Breast cancer\nExclusion Criteria:\n* {exclusion}")[-1]
    for criterion in (named, needed):
        assert standing(criterion, "Breast cancer", "Liver metastases") is Standing.PRESUMED_PASS
        assert standing(criterion, "Breast cancer", "Colon cancer") is Standing.FAILS


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ("* Men aged 40 or over", {}, Standing.FAILS),
        ("* Men aged 40 or over", {"minimum_age": "40 Years"}, Standing.UNKNOWN),
        ("* Men aged 40 or over\n* Women aged 50 or over", {}, Standing.UNKNOWN),
        ("* Child aged 1 to 3 years", {"minimum_age": "18 Years"}, Standing.UNKNOWN),
    ],
)
def test_an_age_or_sex_that_contradicts_the_rest_of_the_trial_rules_nobody_out(text, fields, expected):
    first = next(criterion for criterion in criteria_of(f"Inclusion Criteria:\n{text}", **fields) if criterion.span)
    assert standing(first) is expected


@pytest.mark.parametrize(
    "text",
    [
        "Inclusion Criteria:\n* No asthma\n* Asthma",
        "Inclusion Criteria:\n* Healthy controls without asthma\n* Gout",
    ],
)
def test_a_line_that_is_about_a_second_group_rules_nobody_out(text):
    asthma = Fact("p", Concept(Kind.CONDITION, "Asthma"), start=Days.on(date(2026, 1, 5)))
    assessment = assess(criteria_of(text)[0], Cohort([Person("p")], [asthma]), 0, date(2026, 6, 1))
    assert assessment.standing is Standing.UNKNOWN


def test_parts_with_criteria_of_their_own_only_leave_room_for_another_part():
    text = "Exclusion Criteria:\nPart 2 only:\n* Asthma\nPart 3 only:\n* Epilepsy"
    assert standing(criteria_of(text)[0], "Asthma", "Epilepsy") is Standing.UNKNOWN
    assert standing(criteria_of(text.replace(" only", ""))[0], "Asthma", "Epilepsy") is Standing.FAILS


def test_ranges_of_one_test_that_nobody_could_meet_together_are_for_different_groups():
    apart, together = (criteria_of(f"Inclusion Criteria:\n* BMI below 25\n* BMI above {low}") for low in (30, 18))
    assert all("other values" in criterion.reading() for criterion in apart)
    assert all(criterion.understood for criterion in together)


def test_the_clinical_rules_name_only_terms_that_exist():
    clinical = rules("clinical")
    lists = ("events", "may_mean_ever", "routine_in_hospital", "defined_by_a_value", "recurring", "habits")
    lists += ("seldom_recorded", "presumed_at_age", "often_of_a_kind", "seldom_meant_whole")
    named = [name for key in lists for name in clinical[key]]
    for table in ("panels", "comes_with", "opposites", "shown_by"):
        for name, others in clinical[table].items():
            named += [name, *([others] if isinstance(others, str) else others)]
    assert [name for name in named if name not in terminology()] == []


def test_an_abbreviation_means_what_the_trial_says_it_means():
    text = "Inclusion Criteria:\n* History of ED"
    assert (
        criteria_of(text, title="A drug for erectile dysfunction")[0].reading() == "Needs: erectile dysfunction [ever]"
    )
    assert not criteria_of(text, title="Waiting times")[0].understood


@pytest.mark.parametrize(
    ("fields", "readings"),
    [
        ({"minimum_age": "6 Months", "maximum_age": "17 Years"}, ["Needs: age 6 months to 17 years"]),
        ({"minimum_age": "1 Year", "maximum_age": "N/A", "sex": Sex.MALE}, ["Needs: age ≥ 1 years", "Needs: male"]),
        ({"maximum_age": "48 Hours"}, ["Needs: age ≤ 48 hours"]),
        ({"minimum_age": "adult"}, ["Needs: [not understood: “Age adult or older”]"]),
        ({}, []),
    ],
)
def test_the_registrys_age_and_sex_become_criteria(fields, readings):
    assert [criterion.reading() for criterion in criteria_of("", **fields)] == readings


@pytest.mark.parametrize(
    ("text", "ask"),
    [
        ("Signed informed consent", True),
        ("Unsuitable in the opinion of the investigator", True),
        ("Women of childbearing potential must agree to use contraception", True),
        ("Aged 18 or over and able to consent", False),
        ("Gout that in the investigator's judgement is disabling", False),
    ],
)
def test_only_what_a_record_cannot_say_goes_on_the_visits_checklist(text, ask):
    assert read_criterion("inclusion", text).ask_at_visit is ask


def test_text_past_the_limit_is_refused():
    with pytest.raises(BadInput, match="eligibility section only"):
        criteria_of("x" * (LONGEST_TEXT + 1))


@pytest.mark.parametrize(
    "text",
    ["(" * 3000 + "gout", "gout with " * 70, "no gout or " * 50, "gout: " * 75, "gout. Not asthma (if cold). " * 400,
     "gout or asthma with " * 35, "\n".join(f"{' ' * depth}* Gout:" for depth in range(300)), "ALT > " + "9" * 500,
     "gout within " + "9" * 400 + " years"],
    ids=range(9),
)  # fmt: skip
def test_deeply_nested_or_endless_text_is_kept_and_can_be_checked(text):
    criteria = criteria_of(text)
    assert criteria
    assert all(standing(criterion) is not Standing.FAILS and criterion.reading() for criterion in criteria[:3])


WORDS = """gout|asthma|warfarin|HbA1c|blood pressure|cancer|age|men|women|patients|no|not|and|or|with|if|must|except
|allowed|excluded|such as|defined as|of the following|at least|two|7|140/90|%|years|within|prior|since|for|to|>|<|x|ULN
|,|;|:|(|)|.|/|\n* |\n  - |\nExclusion Criteria:\n|severe|history of|allergy|willing|partner|non|negative
|between|of|or more"""


@settings(max_examples=400)
@given(st.lists(st.sampled_from(WORDS.replace("\n|", "|").split("|")), max_size=14))
def test_any_jumble_of_wording_gives_exact_ordered_spans_that_can_be_checked(words):
    text = " ".join(words)
    end = 0
    for criterion in criteria_of(text):
        assert criterion.span[0] >= end
        assert text[slice(*criterion.span)] == criterion.text
        assert criterion.reading()
        assert standing(criterion, "Gout") in Standing
        end = criterion.span[1]


@settings(derandomize=True, max_examples=30)
@given(
    with_look_alikes(
        "Inclusion Criteria:\n* Stage III kidney disease since six weeks\n* At least six of the following: rash\n"
        "Exclusion Criteria:\n* NYHA class II or worse\n* Bilirubin is six times the upper limit\n* Under 50 kilograms"
    ),
    with_look_alikes("6 Weeks"),
)
def test_letters_that_patterns_take_for_ascii_read_as_ascii(text, age):
    odd = criteria_of(text, minimum_age=age)
    plain = criteria_of(with_plain_letters(text), minimum_age="6 Weeks")
    assert [(one.kind, one.span, one.tree) for one in odd] == [(one.kind, one.span, one.tree) for one in plain]


@pytest.mark.parametrize(
    ("remark", "fails"),
    [
        ("Speaks French", True),
        ("A chronic condition has to be stable", False),
        ("Stable medical problems are fine", False),
    ],
)
def test_good_health_fails_nobody_where_the_trial_allows_a_stable_illness(remark, fails):
    health = criteria_of(f"Inclusion Criteria:\n* In good general health\n* {remark}")[0]
    assert (standing(health, "Heart failure") is Standing.FAILS) == fails


@pytest.mark.parametrize(
    ("section", "lead_in", "expected"),
    [
        ("Exclusion", "Uncontrolled illness, e.g.: diabetes", Standing.UNKNOWN),
        ("Exclusion", "Illness that limits walking (e.g. diabetes,", Standing.UNKNOWN),
        ("Exclusion", "Illness that limits walking, such as", Standing.UNKNOWN),
        ("Exclusion", "Uncontrolled illness, e.g.: diabetes or asthma", Standing.FAILS),
        ("Exclusion", "Uncontrolled illness (e.g. diabetes)", Standing.FAILS),
        ("Inclusion", "A risk factor, e.g.: diabetes", Standing.UNKNOWN),
        ("Inclusion", "A risk factor, e.g.:", Standing.UNKNOWN),
    ],
)
def test_an_item_that_may_go_on_with_a_list_of_examples_fails_nobody(section, lead_in, expected):
    item = "Hypertension" if section == "Exclusion" else "Age over 70"
    assert standing(criteria_of(f"{section} Criteria:\n* {lead_in}\n* {item}")[-1], "Hypertension") is expected
