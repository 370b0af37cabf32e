import pytest

from ml.deepenroll.clauses import Healthy, Unless
from ml.deepenroll.criteria import read_criteria, read_criterion
from ml.deepenroll.grades import grades_in
from ml.deepenroll.reading.evaluation import lost_words, parsing, splitting
from ml.deepenroll.trial import Trial
from ml.figures import Setup


def readings(text, **fields):
    return [criterion.reading() for criterion in read_criteria(Trial("T", "", text, **fields))]


@pytest.mark.parametrize(
    ("text", "grades"),
    [
        ("stage IIIB or IV", ["stage 3B to 4"]),
        ("Stage IIA/B", ["stage 2A to 2B"]),
        ("mild-to-moderate", ["mild to moderate"]),
        ("grade > 1", ["grade 2 or worse"]),
        ("≤ grade 2", ["grade up to 2"]),
        ("class B or higher", ["class 2 or worse"]),
        ("stage I or IV", []),
        ("non-severe", []),
    ],
)
def test_grades_are_read_as_spans_of_a_ladder(text, grades):
    assert list(map(str, grades_in(text))) == grades


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("Severe or uncontrolled asthma", "asthma [severe or worse] or asthma [uncontrolled]"),
        ("Prednisone above 7.5 mg daily", "prednisone [> 7.5 mg a day]"),
        ("More than one stroke", "stroke [at least 2 times]"),
        ("Gout that limits walking or standing", "gout [not understood: “that limits walking or standing”]"),
        ("Gout, as confirmed by ultrasound", "gout"),
        ("Child-Pugh class B or C", "Child-Pugh 7 to 15"),
        ("Glombular dystrosis in the last year", "“Glombular dystrosis” [in the last year; matched by its words only]"),
        ("Zorbat index score above 12", "“Zorbat index” > 12"),
        ("Aortic aneurysm over 5 cm", "aortic aneurysm and “aortic aneurysm size” > 5 cm"),
        ("More than 3 zorbats a day", "“zorbats per day” > 3"),
        ("Surgery for gallstones", "gallstones [ever] and surgery [not understood: “for gallstones”]"),
        ("Any contraindication to MRI", "“contraindication to MRI” [matched by its words only]"),
        ("Disease of the liver, kidney or endocrine system", "liver disease or kidney disease or endocrine disease"),
        ("Cancer of the liver, for 5 years", "liver cancer [begun at least 5 years ago]"),
    ],
)
def test_an_exclusion_is_read_into_its_parts(text, reading):
    assert read_criterion("exclusion", text).reading() == f"Rules out: {reading}"


@pytest.mark.parametrize(
    "text",
    ["Age over 18, or 3 to 5 grams per deciliter", "Age: ≥ 1.2. and < 80 yrs of no less than 3 grams per deciliter"],
)
def test_a_limit_in_no_unit_of_time_is_not_an_age(text):
    reading = read_criterion("inclusion", text).reading()
    assert "not understood" in reading
    assert "deciliters" not in reading


@pytest.mark.parametrize("text", ["* One of the following: - Gout - Asthma", "* One of these: 1. Gout 2. Asthma"])
def test_a_list_written_on_one_line_is_unfolded(text):
    assert readings(text) == ["Needs: gout or asthma"]
    assert lost_words(Trial("T", "", text)) == []


def test_paragraphs_that_run_on_with_semicolons_are_the_list_of_the_colon_before_them():
    text = "Two of the following:\n\nGout;\n\nAsthma;\n\nEpilepsy.\n\nNo diabetes."
    assert readings(text) == ["Needs: at least 2 of: gout; asthma; epilepsy", "Rules out: diabetes mellitus"]


def test_an_adjective_that_borrows_the_next_noun_is_not_said_of_it():
    assert readings("Viral or bacterial infection") == ["Needs: viral infection or bacterial infection"]


def test_good_health_is_apart_from_what_the_trial_studies():
    (alone,) = read_criteria(Trial("T", "", "* In good general health", conditions=("Gout",)))
    assert isinstance(alone.tree, Healthy)
    assert [term.id for term in alone.tree.excepting] == ["gout"]
    _, beside_patients = read_criteria(Trial("T", "", "* Gout\n* Healthy volunteers"))
    assert isinstance(beside_patients.tree, Unless)


def test_every_word_of_a_registry_trial_is_in_a_criterion_or_a_heading(public_data):
    (table,) = splitting(Setup(public_data, limit=40))
    assert table.rows[0] == ("Trials", 40)
    assert table.rows[-1][1] == 0


def test_the_judged_readings_can_be_found_again(public_data):
    (table,) = parsing(Setup(public_data, limit=10))
    right, _, unread, unsafe, changed = (row[1] for row in table.rows)
    assert right + unread + unsafe == 10
    assert changed < 10


@pytest.mark.parametrize(
    ("exclusions", "condition", "reading"),
    [
        ("* No asthma\n\nInclusion criteria:\n\n* Wheezing", "Asthma", "Needs: asthma"),
        ("* No asthma", "Asthma", "Needs: asthma, or it may mean not asthma"),
        ("* No warfarin\n* No consent\n* No telephone", "Gout", "Needs: warfarin, or it may mean not warfarin"),
        ("* No asthma", "Gout", "Rules out: asthma [other words may narrow it]"),
        ("* No warfarin", "Gout", "Needs: warfarin, or it may mean not warfarin"),
        ("* No warfarin\n* No stroke\n* No cancer", "Gout", "Rules out: warfarin [other words may narrow it]"),
    ],
)
def test_the_rest_of_the_trial_says_which_way_a_denial_among_the_exclusions_is_meant(exclusions, condition, reading):
    assert readings(f"Exclusion criteria:\n\n{exclusions}", conditions=(condition,))[0] == reading


def test_a_lead_in_that_mentions_inclusion_does_not_end_the_exclusions():
    text = "Exclusion Criteria:\n\n- Not eligible for inclusion if any of the following apply:\n\n- Gout"
    assert readings(text) == ["Rules out: gout"]


def test_a_denial_of_a_degree_of_the_illness_studied_may_be_meant_either_way():
    text = "Inclusion criteria:\n* Asthma\nExclusion criteria:\n* No severe asthma"
    assert "or it may mean" in readings(text, conditions=("Asthma",))[-1]


@pytest.mark.parametrize(
    "text",
    [
        "Exclusion criteria:\n\nDisease-related:\n\n* Gout\n\nCancer related\n\n* Asthma",
        "Disease-related exclusion criteria:\n* Gout\nTreatment-related exclusion criteria:\n* Asthma",
    ],
)
def test_a_heading_that_says_what_its_criteria_relate_to_is_no_cohort_and_narrows_nothing(text):
    assert readings(text) == ["Rules out: gout", "Rules out: asthma"]


def test_a_nested_list_of_examples_is_not_needed_whole():
    assert readings("* Arthritis, e.g.:\n  * Gout\n  * Osteoarthritis") == [
        "Needs: arthritis or gout or osteoarthritis"
    ]
    assert "or [not understood" in readings("* A risk factor, e.g.:\n  * BMI > 30\n  * Age > 60")[0]


@pytest.mark.parametrize(
    "text",
    [
        "Exclusion criteria:\n* Uncontrolled illness, e.g.:\n* Hypertension",
        "Inclusion criteria:\n* Laboratory signs of inflammation:\n* ESR > 30",
    ],
)
def test_a_lead_in_that_narrows_its_items_still_does_so_when_they_are_not_indented(text):
    assert "not understood" in readings(text)[-1]
