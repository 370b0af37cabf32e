import pytest

from ml.clara.anchors import anchors_read
from ml.clara.completion import Session
from ml.clara.drafting import draft
from ml.clara.drafting.impression import OPEN_IMPRESSION
from ml.clara.guards.claims import claims
from ml.clara.reports import Ask, Drafted, PastReport, Section
from ml.clara.typed import sentences_of
from ml.clara.words import BLANK
from ml.errors import BadInput
from ml.studies import ANCHORS, Analysis, Modality

XRAY, EEG = Modality


def drafted(index, *anchors, ask=Ask.REPORT, typed=("", ""), rest_is_normal=False, author="", **analysis):
    session = Session(
        index.modality, author=author, analysis=Analysis(index.modality, analysis.pop("scores", {}), **analysis)
    )
    request = Drafted(*typed).request(Section.FINDINGS, None, anchors, rest_is_normal=rest_is_normal)
    return draft(session, ask, request, Drafted(*typed), index.search)


def made(modality, text):
    return {(one.finding, one.present) for sentence in sentences_of(text) for one in claims(modality, sentence.words)}


@pytest.mark.parametrize(("modality", "anchor"), [(one, anchor) for one in Modality for anchor in ANCHORS[one][1:]])
def test_a_new_clinic_drafts_each_anchor_and_denies_nothing_unassessed(new_clinic, modality, anchor):
    findings = drafted(new_clinic[modality], anchor).findings
    assert anchor in anchors_read(modality, (one.words for one in sentences_of(findings)))
    assert all(present for _, present in made(modality, findings))
    assert "to assess" in findings


def test_what_the_encoder_did_not_assess_or_doubts_is_a_blank(new_clinic):
    scores = {"Cardiomegaly": 0.9, "Pleural Effusion": 0.02, "Edema": 0.3, "Pneumothorax": None}
    findings = drafted(new_clinic[XRAY], scores=scores, suggested=("Cardiomegaly",)).findings
    assert made(XRAY, findings) == {("Cardiomegaly", True), ("Pleural Effusion", False)}
    assert all(name in "".join(BLANK.findall(findings)) for name in ("pneumothorax", "edema"))


def test_a_proposed_normal_is_not_taken_for_the_authors_word(new_clinic):
    report = drafted(new_clinic[EEG], scores={"Normality": 0.9, "Seizure": 0.01}, suggested=("Normality",))
    assert made(EEG, f"{report.findings} {report.impression}") == set()


def test_a_side_is_a_blank_until_an_anchor_gives_it(new_clinic):
    assert "[left | right] pneumothorax" in drafted(new_clinic[XRAY], "Pneumothorax").findings
    assert "] right pneumothorax" in drafted(new_clinic[XRAY], "Pneumothorax", "right", rest_is_normal=True).findings


def test_measurements_and_annotations_fill_an_eeg_report(new_clinic):
    findings = drafted(
        new_clinic[EEG],
        "Focal Slowing",
        measurements={"posterior_rhythm_hz": 9.4, "focal_slowing_hz": 2.1},
        words={"focal_slowing_side": "right", "focal_slowing_region": "frontal", "focal_slowing_band": "delta"},
        procedures=("photic stimulation",),
    ).findings
    for part in ("is 9.5 Hz", "delta slowing at 2 Hz over the right frontal", "Photic stimulation was performed"):
        assert part in findings
    assert "to assess: hyperventilation]" in findings


def test_a_draft_is_in_its_authors_usual_words_and_edits_another_patients_details_out(index):
    usual = {
        "ann": "Cardiac size is normal. There is a patchy left effusion.",
        "bo": "Normal heart size. Left effusion.",
    }
    index.add(
        PastReport(f"{who}{n}", usual[who], anchors=("Pleural Effusion",), author=who)
        for who in usual
        for n in range(4)
    )
    findings = drafted(index, "Pleural Effusion", author="ann", rest_is_normal=True).findings
    assert findings == "Cardiac size is normal. There is a [left | right] effusion."


def test_what_was_typed_is_kept_and_not_contradicted_or_drafted_twice(new_clinic):
    once = drafted(new_clinic[XRAY], "Edema", typed=("The heart is enlarged", ""))
    assert once.findings.startswith("The heart is enlarged. ")
    assert drafted(new_clinic[XRAY], "Edema", typed=(once.findings, once.impression)) == once
    normal = drafted(new_clinic[XRAY], typed=("The heart is enlarged.", ""), rest_is_normal=True)
    assert ("Cardiomegaly", False) not in made(XRAY, normal.findings)


CLEAR = "The lungs are clear. No effusion or pneumothorax."


@pytest.mark.parametrize(
    ("modality", "findings", "impression"),
    [
        (XRAY, f"PA and lateral views. Normal heart size. {CLEAR}", "No acute cardiopulmonary abnormality."),
        (XRAY, "Normal heart size. There is a 2 cm left effusion. No pneumothorax.", "2 cm left effusion."),
        (XRAY, "Pneumonia cannot be excluded. Normal heart size.", "Pneumonia cannot be excluded."),
        (XRAY, f"{CLEAR} The aorta has a zorbic bulge.", "The aorta has a zorbic bulge."),
        (XRAY, f"{CLEAR} The ribs are not intact.", "The ribs are not intact."),
        (XRAY, f"Normal heart size. {CLEAR} A shadow overlies the heart.", "A shadow overlies the heart."),
        (XRAY, f"Normal heart size. {CLEAR} There is disease in the chest.", "Disease in the chest."),
        (XRAY, f"Normal heart size. {CLEAR} The diaphragm is not seen.", "The diaphragm is not seen."),
        (XRAY, CLEAR, CLEAR),
        (XRAY, "There is a [small | large] [left | right] effusion.", "[Small | Large] [left | right] effusion."),
        (
            EEG,
            "The background is not reactive. No seizures.",
            "This is an abnormal EEG. The background is not reactive.",
        ),
        (EEG, "The alpha rhythm is absent. No seizures.", "The alpha rhythm is absent."),
        (XRAY, "The heart is normal in size.", "The heart is normal in size."),
        (XRAY, f"{CLEAR} [Bones, to assess: fracture].", "[Impression, once the blanks above are filled]."),
        (EEG, "Sleep is recorded. There is left temporal slowing.", "This is an abnormal EEG. Left temporal slowing."),
        (EEG, "The background is continuous. No spikes.", "This EEG is [normal | abnormal]. No spikes."),
    ],
)
def test_the_impression_adds_nothing_to_the_findings(new_clinic, modality, findings, impression):
    assert drafted(new_clinic[modality], ask=Ask.IMPRESSION, typed=(findings, "")) == Drafted(findings, impression)


def test_the_impression_gains_a_finding_that_it_has_only_on_the_other_side(new_clinic):
    typed = "There is a left effusion. There is a right effusion.", "Left effusion."
    assert drafted(new_clinic[XRAY], ask=Ask.IMPRESSION, typed=typed).impression == "Left effusion. Right effusion."


@pytest.mark.parametrize(
    ("modality", "anchors", "sentence"),
    [
        (XRAY, ("Pleural Effusion", "bilateral"), "Bilateral pleural effusion."),
        (XRAY, ("Pneumothorax", "left", "tension"), "Left tension pneumothorax."),
        (XRAY, ("Atelectasis", "left", "right"), "Left and right atelectasis."),
        (XRAY, ("hemothorax", "left"), "Left hemothorax."),
        (XRAY, ("granuloma", "small", "left"), "Small left granuloma."),
        (XRAY, ("left effusion", "left"), "Left effusion."),
        (XRAY, ("Edema", "possible"), "Possible edema."),
        (XRAY, ("Fracture", "old"), "Old fracture."),
        (EEG, ("Seizure", "generalized"), "Generalized seizure."),
    ],
)
def test_an_anchor_that_no_template_can_hold_is_joined_to_its_finding(new_clinic, modality, anchors, sentence):
    findings = drafted(new_clinic[modality], *anchors).findings
    assert BLANK.sub("", findings).strip(". ") + "." == sentence


def test_an_impression_needs_findings(new_clinic):
    with pytest.raises(BadInput, match="findings first"):
        drafted(new_clinic[XRAY], ask=Ask.IMPRESSION)


@pytest.mark.parametrize(
    ("modality", "typed", "anchor"), [(XRAY, "The heart ", "Cardiomegaly"), (EEG, "Sleep sp", "Spindles")]
)
def test_a_sentence_is_finished_by_its_anchor(new_clinic, modality, typed, anchor):
    findings = drafted(new_clinic[modality], anchor, ask=Ask.SENTENCE, typed=(typed, "")).findings
    assert findings.startswith(typed)
    assert findings.endswith(".")
    assert (anchor, True) in made(modality, findings)


@pytest.mark.parametrize("anchor", ["", "5", "-", "[side]", "XXXX", "left", "no effusion", "é" * 60])
def test_an_odd_anchor_does_not_stop_a_draft(new_clinic, anchor):
    assert "is [minimally" in drafted(new_clinic[XRAY], "Cardiomegaly", anchor).findings


def signed(index, *findings, times=3, anchors=()):
    index.add(PastReport(f"{text}{number}", text, anchors=anchors) for text in findings for number in range(times))


def finished(index, outline, *anchors):
    return drafted(index, *anchors, typed=(outline, "")).findings


@pytest.mark.parametrize("anchor", ["Atelectasis", "zorbic bands"])
def test_the_rest_is_called_clear_only_after_the_finding(index, anchor):
    signed(index, "The lungs are otherwise clear. There is atelectasis on the left.", anchors=("Atelectasis",))
    findings = drafted(index, anchor, rest_is_normal=True).findings
    assert findings.lower().index(anchor.lower()) < findings.index("otherwise clear")


def test_an_outlines_later_openings_say_how_its_first_sentence_ends(index):
    layouts = (
        "The heart has a normal contour. Both hila appear normal. Skeleton appears intact.",
        "The heart shadow is unremarkable. Pleural surfaces appear clear. Visible ribs are intact.",
    )
    signed(index, *layouts)
    assert finished(index, "The heart… Both hila... Skeleton…", "No Finding") == layouts[0]
    assert finished(index, "The heart ...\nPleural surfaces… Visible ribs…", "No Finding") == layouts[1].replace(
        " Pleural", "\nPleural"
    )


def test_an_outline_keeps_its_whole_sentences_and_contradicts_none(index):
    signed(index, "No pleural effusion or pneumothorax.")
    findings = finished(index, "No pleural… There is a right pneumothorax. Ribs: fine")
    assert findings.endswith(". There is a right pneumothorax. Ribs: fine")
    assert made(XRAY, findings) == {("Pleural Effusion", False), ("Pneumothorax", True)}


@pytest.mark.parametrize(
    ("past", "outline", "secret"),
    [
        ("There are degenerative changes of the spine.", "There are…", "spine"),
        ("Heart size is at the upper limits of normal.", "Heart size…", "limits of"),
        ("Crowded vessels in central zones.", "Crowded vessels…", "occipital"),
        ("No visible pneumothorax or large effusion.", "No visible…", "moderate"),
    ],
)
def test_an_ending_holds_no_blank_that_presumes_a_finding(index, past, outline, secret):
    signed(index, past, times=6)
    assert secret not in finished(index, outline)


def test_an_ending_does_not_repeat_what_only_one_patients_report_says(index):
    signed(index, "Zorbic bands cross the snarled fissure.", times=1)
    assert "snarled" not in finished(index, "Zorbic bands…")


def test_an_ending_goes_as_far_as_it_is_safe_and_opens_no_denial(index):
    signed(index, "Linear bands are seen with no pacemaker.", times=6)
    assert finished(index, "Linear bands…") == "Linear bands are seen with [finish this sentence]."


@pytest.mark.parametrize(
    ("past", "anchor", "ended"),
    [
        ("Lungs look clear bilaterally.", "No Finding", "Lungs look clear."),
        (
            "No lobar consolidation, edema or large effusion.",
            "No Finding",
            "No lobar consolidation, edema or effusion.",
        ),
        ("No lobar consolidation, edema or effusion.", "Pleural Effusion", "No lobar consolidation, edema."),
    ],
)
def test_an_ending_leaves_out_what_it_cannot_say_rather_than_leave_a_blank(index, past, anchor, ended):
    signed(index, past, times=20, anchors=(anchor,))
    assert finished(index, f"{' '.join(past.split()[:2])}…", anchor) == ended


def test_an_ending_does_not_say_what_came_of_a_procedure(new_clinic):
    assert finished(new_clinic[EEG], "Photic…").endswith("].")


def test_an_ending_does_not_choose_to_deny_what_the_encoder_saw(new_clinic):
    report = drafted(new_clinic[XRAY], typed=("No focal…", ""), suggested=("Airspace Opacity",))
    assert not {("Airspace Opacity", False), ("Consolidation", False)} & made(XRAY, report.findings)


def test_an_outline_denies_no_finding_twice(new_clinic):
    assert finished(new_clinic[XRAY], "No focal… No pleural… No… There is no… There is no…").count("effusion") == 1


def test_findings_that_leave_out_a_chosen_abnormality_are_not_summed_up(new_clinic):
    report = drafted(new_clinic[XRAY], "Cardiomegaly", ask=Ask.IMPRESSION, typed=(CLEAR, ""))
    assert report.impression == "[Impression, once the report states: cardiomegaly]."


@pytest.mark.parametrize(
    ("findings", "impression"), [("There is a left effusion.", "Left effusion."), ("[Heart].", OPEN_IMPRESSION)]
)
def test_an_impression_takes_the_place_of_the_blank_that_stood_for_it(new_clinic, findings, impression):
    assert drafted(new_clinic[XRAY], ask=Ask.IMPRESSION, typed=(findings, OPEN_IMPRESSION)).impression == impression


def test_an_open_verdict_is_not_offered_again_once_it_is_settled(new_clinic):
    typed = "The background is continuous. No spikes.", "This EEG is normal. No spikes."
    assert drafted(new_clinic[EEG], ask=Ask.IMPRESSION, typed=typed) == Drafted(*typed)


def test_an_opening_that_cannot_be_finished_gets_a_blank(new_clinic):
    assert finished(new_clinic[EEG], "Zorbic quenbs…") == "Zorbic quenbs [finish this sentence]."


@pytest.mark.parametrize("outline", ["…", "5…", "[a b]… [c…] …", "The heart. ...", "(…)", "No… " * 3, "é…\n\n-…"])
def test_an_odd_outline_loses_no_typed_word(new_clinic, outline):
    findings = finished(new_clinic[XRAY], outline)
    assert all(word in findings for word in outline.replace("…", " ").replace(".", " ").split())


def test_an_endless_outline_is_refused(new_clinic):
    with pytest.raises(BadInput, match="up to 40"):
        finished(new_clinic[XRAY], "No… " * 41)
