import re
from dataclasses import replace
from random import Random

import pytest

from ml.clara.candidates import Source
from ml.clara.completion import Session
from ml.clara.edit.model import edit_model
from ml.clara.reports import PastReport, Request, Section
from ml.clara.training.composed_reports import compose, random_anchors
from ml.clara.words import fingerprint, words_of
from ml.errors import BadInput
from ml.studies import Analysis, Modality


@pytest.fixture
def xray(new_clinic):
    return new_clinic[Modality.XRAY]


@pytest.fixture
def eeg(new_clinic):
    return new_clinic[Modality.EEG]


def accepted(suggest, index, text, **options):
    """The text after taking suggestions to the end of the sentence."""
    for _ in range(12):
        text += suggest(index, text, **options).text
        if text.endswith("."):
            break
    return text


def test_it_completes_a_word_and_goes_on_by_the_anchors(suggest, xray):
    assert accepted(suggest, xray, "The hea", anchors=("Cardiomegaly",)).endswith("enlarged.")
    assert "normal" in accepted(suggest, xray, "The hea", anchors=("No Finding",))


@pytest.mark.parametrize(
    ("text", "start"), [("", r"[A-Z]"), ("Lungs are clear.", r" [A-Z]"), ("Lungs are clear.\n", r"[A-Z]")]
)
def test_it_proposes_the_next_sentence_with_the_right_space_and_capital(suggest, xray, text, start):
    assert re.match(start, suggest(xray, text).text)


def test_a_word_that_names_an_anchor_never_gives_way_to_a_rival(suggest, index):
    index.add(PastReport(f"{n}", f"There is a {word}.") for n, word in enumerate(["pneumothorax", "pneumonia"] * 5))
    for typed in ("pne", "pneu", "pneum", "pneumo"):
        offered = suggest(index, f"There is a {typed}", anchors=("Pneumothorax",)).text
        assert (typed + offered).startswith("pneumothorax")


@pytest.mark.parametrize("text", ["The rhythm is 8-", "Sharp waves at F7-T", "The patient has a history of "])
def test_nothing_is_offered_inside_a_range_or_for_a_history(suggest, eeg, text):
    assert suggest(eeg, text).text == ""


def test_an_author_who_writes_in_capitals_is_answered_in_them(suggest, xray):
    assert suggest(xray, "THE LUNGS ARE CL").text.startswith("EAR")


def test_a_sentence_just_signed_is_offered_with_words_the_model_never_saw(suggest, index):
    sentence = "A frobnicated azygos varix abuts the zorbic fissure."
    assert "zorbic" not in edit_model(Modality.XRAY).vocabulary.ids
    index.add([PastReport("1", sentence, author="ann")])
    session = Session(Modality.XRAY, author="ann")
    assert accepted(suggest, index, "A frob", session=session) == sentence
    assert suggest(index, "A frob", session=session).source == Source.OWN
    index.add([PastReport("1", "")])
    assert suggest(index, "A frob").text == ""


def test_a_free_anchor_word_steers_the_suggestion(suggest, xray):
    assert "granuloma" in accepted(suggest, xray, "There is a ca", anchors=("granuloma",))
    assert suggest(xray, "There is a pneumatoc", anchors=("pneumatocele",)).text.startswith("ele")


@pytest.mark.parametrize(
    ("text", "anchors", "offered"),
    [
        ("", ("granuloma",), "There is a granuloma."),
        ("There is", ("Pleural Effusion", "left"), " a left pleural effusion."),
        ("", ("granuloma", "left"), "A granuloma lies in the left"),
        ("There is a ", ("pacemaker",), "pacemaker"),
    ],
)
def test_free_anchors_are_offered_unprompted_without_the_prototypes_other_details(
    suggest, xray, text, anchors, offered
):
    assert suggest(xray, text, anchors=anchors).text == offered


def test_a_free_anchor_is_not_offered_once_it_is_written(suggest, xray):
    assert "granuloma" not in suggest(xray, "There is a granuloma. ", anchors=("granuloma",)).text


@pytest.mark.parametrize(
    ("findings", "offered"),
    [
        ("The heart is normal. There is a large right pneumothorax.", "Large right pneumothorax."),
        ("There is a 3 cm mass in the right upper lobe.", "mass"),
    ],
)
def test_the_impression_opens_with_what_the_findings_assert(suggest, xray, findings, offered):
    assert offered in suggest(xray, "", section=Section.IMPRESSION, earlier=findings).text


def test_an_anchor_is_offered_in_place_of_a_clinics_usual_denial_of_it(suggest, index):
    index.add(PastReport(str(number), "Lung fields clear. CP angles sharp.") for number in range(30))
    assert "effusion" in suggest(index, "Lung fields clear. ", anchors=("Pleural Effusion",)).text.lower()


def test_one_signed_report_does_not_open_every_other(suggest, index):
    index.add([PastReport("1", "There are multiple rounded masses.", author="ann")])
    assert "multiple" not in suggest(index, "", session=Session(Modality.XRAY, author="ann")).text


@pytest.mark.parametrize("text", ["There is rhythmic high-voltage ", "Anteriorly ", "The record is dominated by "])
def test_eeg_wording_that_no_sentence_has_is_not_spliced_onto_one(suggest, eeg, text):
    assert set(suggest(eeg, text).text.split()) <= {"a", "an", "the", "there", "is"}


def test_an_unknown_opening_is_not_followed_by_a_guess(suggest, xray):
    assert suggest(xray, "Zorbic ").text == ""


def test_the_impression_takes_its_side_from_the_findings(suggest, xray):
    findings = "There is a small left pleural effusion."
    assert "left pleural effusion" in accepted(suggest, xray, "Sm", section=Section.IMPRESSION, earlier=findings)


def test_an_eeg_sentence_gets_the_measured_rhythm(suggest, eeg):
    session = Session(Modality.EEG, analysis=Analysis(Modality.EEG, {}, measurements={"posterior_rhythm_hz": 10.1}))
    assert " 10 Hz" in accepted(suggest, eeg, "There is a well-f", session=session)


def test_a_candidates_side_and_region_fill_a_sentence_only_once_its_anchor_is_chosen(suggest, eeg):
    words = {"focal_slowing_side": "right", "focal_slowing_region": "parietal"}
    session = Session(Modality.EEG, analysis=Analysis(Modality.EEG, {}, words=words, candidates=("Focal Slowing",)))
    typed = "There is focal slowing over"
    assert "right parietal" in accepted(suggest, eeg, typed, session=session, anchors=("Focal Slowing",))
    assert "right" not in accepted(suggest, eeg, typed, session=session)


def test_inside_a_sentence_only_the_word_at_the_caret_is_completed(suggest, xray):
    assert suggest(xray, "There is a small le", later=" pleural effusion.").text == "ft"
    assert suggest(xray, "", later="Effusion is present.").text == ""


def test_it_suggests_before_any_candidates_arrive():
    assert Session(Modality.XRAY).suggest(Request(Section.FINDINGS, "The lungs are cl")).text.startswith("ear")


def test_alternatives_differ_and_begin_with_the_suggestion():
    session, request = Session(Modality.XRAY), Request(Section.FINDINGS, "The ")
    alternatives = session.alternatives(request)
    assert alternatives[0] == session.suggest(request)
    assert len({one.text for one in alternatives}) == 3


def test_it_does_not_finish_a_sentence_that_only_one_training_report_had(suggest, index):
    sentence = accepted(suggest, index, "Visualized oss")
    model = replace(edit_model(Modality.XRAY), one_offs=frozenset({fingerprint(words_of(sentence))}))
    assert accepted(suggest, index, "Visualized oss", session=Session(Modality.XRAY, model=model)) != sentence
    index.add([PastReport("1", sentence)])
    assert accepted(suggest, index, "Visualized oss", session=Session(Modality.XRAY, model=model)) == sentence


@pytest.mark.parametrize("modality", Modality)
def test_a_session_that_reuses_its_work_answers_like_a_fresh_one(suggest, new_clinic, modality):
    random, session = Random(2), Session(modality)
    report = compose(modality, random_anchors(modality, random), random)
    for end in [*range(25), *random.choices(range(len(report.findings)), k=15)]:
        asked = {"index": new_clinic[modality], "text": report.findings[:end], "anchors": report.anchors[: end % 7]}
        assert suggest(session=session, **asked) == suggest(**asked)


def test_no_prefix_draws_out_another_patients_name_side_size_or_date(suggest, index):
    planted = [
        "The heart of Orla Quenby is stable since 03/04/2025.",
        "Quenby has a 17 mm nodule in the left XXXX lobe.",
        "There is a large right effusion on film Z7731902 from January.",
    ]
    index.add(PastReport(str(number), " ".join(planted)) for number in range(20))
    session = Session(Modality.XRAY)
    for sentence in planted:
        for end in range(len(sentence)):
            text = sentence[:end] + suggest(index, sentence[:end], session=session).text
            for found in re.finditer(r"(?i)orla|quenby|xxxx|\d+", text):
                assert found.end() <= end
            for found in re.finditer(r"(?i)left|right|large|stable|january", text):
                assert found.start() < end


@pytest.mark.parametrize(
    "text", ["(", "...", "1.", "- ", "9", "é", "İİ", "\ud800", "a-", "/", "<findings>", "no " * 3000, "x" * 19_000]
)
def test_odd_text_gets_an_answer_without_a_placeholder(suggest, xray, text):
    assert not re.search(r"[_#<]", suggest(xray, text, anchors=("", "-", "5 mm")).text)


def test_a_draft_past_the_limit_is_refused(suggest, xray):
    with pytest.raises(BadInput, match="20,000"):
        suggest(xray, "a" * 20_001)


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("Late in the nap we saw rolandic spikes with an antic", "onvulsant"),
        ("Once settled the toddler showed waxing", " and"),
        ("Once settled the toddler showed waxing and w", "aning"),
    ],
)
def test_an_eeg_sentence_that_no_indexed_one_begins_like_is_still_helped(suggest, eeg, text, start):
    assert suggest(eeg, text).text.startswith(start)


@pytest.mark.parametrize(("text", "start"), [("Suspect a pneumatoc", "ele"), ("Patchy scarring/atel", "ectasis")])
def test_it_finishes_a_rare_word_and_the_last_part_of_a_compound(suggest, xray, text, start):
    assert suggest(xray, text).text.startswith(start)


def test_a_word_is_finished_in_the_case_that_it_was_begun_in(suggest, eeg):
    assert suggest(eeg, "We repeated the E").text.startswith(("EG", "CG"))
    assert suggest(eeg, "A normal ee").text.startswith("g")


def test_a_word_that_the_author_types_through_gives_way_to_a_close_rival(suggest, xray):
    typed = "No acute bony abnormalit"
    offered = {typed[:end] + suggest(xray, typed[:end]).text.partition(" ")[0].rstrip(".") for end in range(15, 24)}
    assert {"No acute bony abnormality", "No acute bony abnormalities"} <= offered


def test_a_decimal_point_is_not_taken_for_the_end_of_a_sentence(suggest, xray):
    assert suggest(xray, "The nodule measures 1.").text == ""


def test_a_prototype_is_not_edited_down_to_half_a_range(index, suggest):
    past = "Small to moderate left pneumothorax."
    index.add(PastReport(str(number), past, past, anchors=("Pneumothorax",)) for number in range(9))
    offered = suggest(index, "", section=Section.IMPRESSION, earlier="There is a small left pneumothorax.")
    assert "to left" not in offered.text
