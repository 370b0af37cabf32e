import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.clara.guards.facts import Facts
from ml.clara.guards.guard import Guard
from ml.clara.reports import Request, Section
from ml.clara.typed import Draft
from ml.clara.words import joined, words_of
from ml.studies import Analysis, Modality

EFFUSION = ("Pleural Effusion",)


def admitted(text, proposed, anchors=(), *, modality=Modality.XRAY, predicted=(), analysis=None, **rest):
    draft = Draft.of(Request(Section.FINDINGS, text, **rest))
    analysis = Analysis(modality, **{"anchors": {}, "suggested": predicted} | (analysis or {}))
    facts = Facts.of(analysis, draft.earlier + draft.previous + draft.later, anchors)
    return joined(Guard(modality, draft, facts).admit(words_of(proposed)))


@pytest.mark.parametrize(
    ("text", "anchors", "proposed", "safe"),
    [
        ("There is ", EFFUSION, "a left pleural effusion.", "a"),
        ("There is a l", EFFUSION, "left pleural effusion.", "left pleural effusion."),
        ("There is a l", EFFUSION, "large left pleural effusion.", "large"),
        ("There is ", (*EFFUSION, "left"), "a left pleural effusion.", "a left pleural effusion."),
        ("There is ", (*EFFUSION, "left"), "a bilateral pleural effusion.", "a"),
        ("There is ", (*EFFUSION, "Pneumothorax", "left"), "a left pleural effusion.", "a"),
        ("There is ", ("left effusion", "Pneumothorax"), "a left pneumothorax.", "a"),
        ("There is ", ("granuloma", "left"), "a left granuloma.", "a left granuloma."),
        ("Left effusion and right pneumothorax. ", (), "a right effusion.", "a left effusion."),
        ("Left effusion and right pneumothorax. ", (), "a right pneumothorax.", "a right pneumothorax."),
        ("Small left effusion. Large right effusion. ", (), "a small right effusion.", "a large right effusion."),
        ("There is a 7 mm nodule. ", (), "a # mm nodule.", "a 7 mm nodule."),
        ("There is a 7 mm nodule. ", (), "a # cm nodule.", "a"),
        ("A 7 mm nodule. A 4 mm nodule. ", (), "a # mm nodule.", "a"),
        ("The spine is fused at ", (), "T12.", ""),
        ("The heart ", (), "is stable.", "is"),
        ("There is ", (), "a pacemaker.", "a"),
        ("There are ", (), "signs of sternotomy.", "signs of"),
        ("The film dates ", (), "from march.", "from"),
        ("The ", (), "XXXX are intact.", ""),
        ("There is ", (), "a pneumothorax.", "a"),
        ("There is a pn", (), "pneumothorax.", "pneumothorax."),
        ("There is no", (), "nodular opacity.", ""),
        ("A pneumothorax ", (), "is not seen.", "is"),
        ("The atelectasis ", (), "is not", "is"),
        ("A pneumothorax is not ", (), "seen.", "seen."),
        ("The heart ", ("Cardiomegaly",), "is normal.", "is"),
        ("The heart ", ("Cardiomegaly",), "is not enlarged.", "is"),
        ("No ", EFFUSION, "pneumothorax or pleural effusion.", "pneumothorax or"),
        ("No eff", EFFUSION, "effusion.", ""),
        ("There is a pn", ("No Finding",), "pneumothorax.", ""),
        ("No pneumothorax. There is a pn", (), "pneumothorax.", ""),
        ("Dense consolidation. The lungs ", (), "are clear.", "are"),
        ("Dense consolidation. The lungs ", (), "are otherwise clear.", "are otherwise clear."),
        ("Left effusion. No right ", (), "effusion.", "effusion."),
        ("No ", ("bulla",), "bulla.", ""),
        ("There is ", ("no bulla",), "a bulla.", "a"),
        ("No scoliosis. There is s", (), "scoliosis.", ""),
        ("The he", (), "lungs are clear.", ""),
        ("The", (), "there is no effusion.", "there is"),
        ("The nodule ", (), "is normal in size.", "is"),
        ("The tip of the line ", (), "is in the spine.", "is in the"),
        ("Something odd in the right lower zone. The lungs ", (), "are clear.", "are"),
        ("Something odd in the right lower zone. The left lung ", (), "is clear.", "is clear."),
        ("Low lung volumes. The lungs ", (), "are clear.", "are clear."),
        ("CTR 0.62. The heart ", (), "is not enlarged.", "is"),
        ("A rib is broken. The bones ", (), "are intact.", "are"),
        ("Fluid in the right pleural space. No ", (), "pneumothorax or pleural effusion.", "pneumothorax or"),
        ("Upper lobe diversion. The vasculature ", (), "is normal.", "is"),
        ("Lungs otherwise clear without pn", ("Pneumothorax",), "pneumothorax.", ""),
        ("A left pneumothorax. No other ", (), "pneumothorax.", "pneumothorax."),
        ("The left lung is collapsed. The right lung ", (), "is collapsed.", "is"),
        ("Dense shadowing at one base. The lungs ", (), "are clear.", "are"),
        ("Interstitial thickening. The lungs ", (), "are clear.", "are"),
        ("The angle is blunted. The costophrenic angles ", (), "are sharp.", "are"),
        ("CTR ", ("Cardiomegaly",), "within normal range.", ""),
        ("There is a mass. ", (), "no acute cardiopulmonary process.", ""),
        ("There is a pneumothorax. ", (), "no acute", ""),
        ("There is a pneumothorax. No ", (), "acute bony injury.", "acute bony injury."),
        ("There is ", ("Lung Lesion",), "a mass.", "a"),
        ("The aorta ", (), "is tortuous.", "is"),
        ("The fracture ", ("Fracture",), "is displaced.", "is"),
        ("The PICC ends ", (), "in the SVC.", "in the"),
        ("There is ", ("Pneumothorax",), "a tension pneumothorax.", "a"),
        ("There is ", ("Consolidation",), "an RLL consolidation.", "an"),
        ("Cannot exclude a pneumothorax. There is ", (), "a pneumothorax.", "a"),
        ("Cannot exclude a pneumothorax. ", (), "possible pneumothorax.", "possible pneumothorax."),
        ("The effusion has resolved. There is ", (), "an effusion.", "an"),
        ("Healed rib fractures. There is ", (), "a fracture.", "a"),
        ("There is ", ("rule out pneumothorax",), "a pneumothorax.", "a"),
        ("There is ", ("opacity", "right lower lobe"), "a right lower lobe opacity.", "a right lower lobe opacity."),
        ("There is ", ("pacemaker",), "a pacemaker.", "a pacemaker."),
        ("There is ", ("granuloma",), "a calcified granuloma.", "a"),
        ("A calcified granuloma. There is ", (), "a calcified granuloma.", "a calcified granuloma."),
        ("There is ", ("opacity",), "a zorbic opacity.", "a"),
        ("There is ", ("opacity",), "an opacity in the costophrenic angle.", "an opacity in the"),
        ("The lungs are clear. ", (), "arthritic changes are noted.", ""),
        ("There is no ", (), "focal zorbic opacity.", "focal zorbic opacity."),
        ("[Pleura, to assess: pneumothorax]. There is ", (), "a pneumothorax.", "a"),
        ("There is ", ("no pacemaker",), "a pacemaker.", "a"),
        ("Small effusion, no ", (), "pneumothorax.", "pneumothorax."),
    ],
)
def test_a_suggestion_is_cut_before_it_invents_or_contradicts(text, anchors, proposed, safe):
    assert admitted(text, proposed, anchors) == safe


@pytest.mark.parametrize(
    ("text", "proposed", "safe"),
    [
        ("The patient is comatose. The patient ", "is awake.", "is"),
        ("The background is discontinuous. The background ", "is continuous.", "is"),
        ("It is unreactive. The background ", "is reactive.", "is"),
        ("The background is asymmetric. The background ", "is symmetric.", "is"),
        ("The background is disorganized. The background ", "is well organized.", "is"),
        ("There is burst suppression. This is a n", "normal awake EEG.", ""),
        ("There is left temporal delta. ", "no focal slowing.", ""),
        ("Hyperventilation was performed. Hyperv", "hyperventilation was not performed.", "hyperventilation was"),
        ("Photic stimulation ", "produced a symmetric driving response.", ""),
        ("Photic stimulation p", "produced a symmetric driving response.", "produced a"),
        ("Photic stimulation d", "did not produce a driving response.", "did"),
        ("Hyperventilation p", "produced no abnormality.", "produced"),
        ("Hyperventilation produced n", "no change.", "no"),
        ("Two fits were captured. No s", "seizures are recorded.", ""),
        ("Runs of GSW. No ep", "epileptiform discharges.", ""),
        ("Right temporal slow waves. No fo", "focal slowing.", ""),
        ("The record is flat. The background ", "is continuous.", "is"),
        ("The seizure ", "has a generalized onset.", "has a"),
        ("During the seizure the patient ", "has clonic jerking.", "has"),
        ("Photic driving ", "is seen.", "is"),
        ("Sharp waves are maximal at F", "F7.", ""),
        ("Spikes at F7. The spikes are maximal at F", "F7.", "f7."),
        ("Left temporal spikes. No paroxysmal ", "activity is seen.", ""),
        ("The patient remained awake. Sleep ", "was recorded.", "was"),
        ("The patient remained awake. Sleep was not ", "recorded.", "recorded."),
        ("Spindles are absent. Sleep spindles ", "are symmetric.", "are"),
        ("The background is not reactive. The alpha rhythm is r", "reactive.", ""),
        ("The ", "posterior dominant rhythm is", "posterior dominant rhythm is"),
    ],
)
def test_an_eeg_suggestion_is_cut_before_it_invents_or_contradicts(text, proposed, safe):
    assert admitted(text, proposed, modality=Modality.EEG) == safe


USUAL_BACKGROUND = "is continuous, symmetric and reactive."


@pytest.mark.parametrize(
    ("text", "anchors", "safe"),
    [
        ("", (), USUAL_BACKGROUND),
        ("", ("Sleep",), USUAL_BACKGROUND),
        ("coma. ", (), "is"),
        ("After a cardiac arrest. ", (), "is"),
        ("The record is slow. ", (), "is"),
        ("The voltage is low. ", (), "is"),
        ("No alpha rhythm is seen. ", (), "is"),
        ("", ("Generalized Slowing",), "is"),
        ("", ("Generalized Slowing", "Normality"), "is"),
        ("", ("Seizure",), "is"),
        ("", ("Epileptiform Discharges", "Normality"), USUAL_BACKGROUND),
    ],
)
def test_a_background_is_not_called_normal_where_that_is_doubtful(text, anchors, safe):
    assert admitted(f"{text}The background ", USUAL_BACKGROUND, anchors, modality=Modality.EEG) == safe


@pytest.mark.parametrize(
    ("finding", "subject", "good_news"),
    [
        ("Pneumothorax", "The lungs are ", "expanded."),
        ("Pneumothorax", "The trachea is ", "midline."),
        ("Pleural Effusion", "The lungs are ", "clear."),
        ("Pleural Effusion", "The hemidiaphragms are ", "normal."),
        ("Edema", "The pulmonary vessels are ", "normal."),
        ("Cardiomegaly", "The cardiothoracic ratio is ", "normal."),
    ],
)
def test_good_news_that_a_finding_puts_in_doubt_is_for_the_author_to_begin(finding, subject, good_news):
    assert admitted(subject, good_news) == good_news
    assert admitted(subject, good_news, (finding,)) == admitted(subject, good_news, predicted=(finding,)) == ""
    assert admitted(subject + good_news[0], good_news, (finding,)) == good_news


def test_the_rest_of_the_draft_counts_wherever_it_stands():
    assert admitted("No ", "pneumothorax.", earlier="There is a pneumothorax.") == ""
    assert admitted("No ", "pneumothorax.", later=" There is a pneumothorax.") == ""


def test_typed_text_overrides_a_predicted_anchor():
    assert admitted("", "no effusion.", predicted=EFFUSION) == ""
    assert admitted("No ", "effusion.", predicted=EFFUSION) == "effusion."
    assert admitted("There is ", "an effusion.", predicted=EFFUSION) == "an effusion."
    assert admitted("No effusion. There is ", "an effusion.", predicted=EFFUSION) == "an"


def test_seizures_and_discharges_are_never_first_asserted_or_denied_by_a_suggestion():
    eeg = {"modality": Modality.EEG}
    assert admitted("There is ", "a seizure.", predicted=("Seizure",), **eeg) == "a"
    assert admitted("This is ", "an abnormal EEG.", predicted=("Seizure",), **eeg) == "an"
    assert admitted("", "no epileptiform discharges.", **eeg) == ""
    assert admitted("This is ", "a normal EEG.", predicted=("Normality",), **eeg) == "a"
    assert admitted("There is ", "a seizure.", ("Seizure",), **eeg) == "a seizure."
    assert admitted("N", "no seizures.", **eeg) == "no seizures."
    assert admitted("This is a n", "normal EEG.", **eeg) == "normal eeg."
    assert admitted("This is ", "a normal EEG.", ("Normality",), **eeg) == "a normal eeg."


def test_a_suggestion_is_never_the_first_to_deny_what_nobody_has_assessed():
    assert admitted("", "no pneumothorax.") == "no"
    assert admitted("The ", "lungs are clear.", ("Cardiomegaly",)) == "lungs are"
    assert admitted("", "no pneumothorax.", analysis={"anchors": {"Pneumothorax": 0.3}}) == "no"
    assert admitted("", "no pneumothorax.", analysis={"anchors": {"Pneumothorax": 0.01}}) == "no pneumothorax."
    assert admitted("", "no pneumothorax.", ("No Finding",)) == "no pneumothorax."
    assert admitted("No ", "pneumothorax.") == "pneumothorax."


@pytest.mark.parametrize(
    ("proposed", "subject"),
    [("trachea is midline.", "trachea is"), ("soft tissues are normal.", "soft tissues are")],
)
def test_a_suggestion_is_never_the_first_to_call_an_unassessed_part_normal(proposed, subject):
    assert admitted("The ", proposed, ("Cardiomegaly",)) == subject
    assert admitted(f"The {proposed[0]}", proposed, ("Cardiomegaly",)) == proposed
    assert admitted("The ", proposed, ("No Finding",)) == proposed


def test_a_suggestion_is_never_the_first_to_deny_what_no_rule_knows():
    assert admitted("", "no zorbic bands.") == "no"
    assert admitted("No ", "zorbic bands.") == "zorbic bands."


def test_a_seizures_length_is_not_taken_for_its_onset():
    study = {"modality": Modality.EEG, "analysis": {"measurements": {"seizure_candidate_seconds": 40}}}
    assert admitted("The seizure ", "lasts # seconds.", ("Seizure",), **study) == "lasts 40 seconds."
    assert admitted("The seizure ", "begins at # seconds.", ("Seizure",), **study) == "begins at"


def test_a_measurement_fills_the_number_of_its_own_finding_only():
    study = {"modality": Modality.EEG, "analysis": {"measurements": {"posterior_rhythm_hz": 9.4}}}
    assert admitted("The posterior dominant rhythm ", "is # Hz.", **study) == "is 9.5 hz."
    assert admitted("Sleep spindles ", "of # Hz.", **study) == "of"
    assert admitted("The posterior dominant rhythm ", "is # Hz.", modality=Modality.EEG) == "is"


FINDINGS = ["effusion", "pneumothorax", "edema", "nodule"]
FACTS = ["left", "right", "bilateral", "mild", "large", "apical", "#", "stable", "catheter", "june", "_"]
PROPOSALS = st.lists(st.sampled_from([*FINDINGS, *FACTS, "no", "is", "a", "there", "mm", "or", "seen"]), max_size=7)


@settings(max_examples=300)
@given(
    PROPOSALS,
    st.sampled_from(["", "There is ", "No ", "An effusion. ", "No edema. The "]),
    st.sets(st.sampled_from(FINDINGS)),
)
def test_whatever_is_proposed_no_fact_gets_through_that_was_not_given(proposed, text, anchors):
    safe = admitted(text, " ".join(proposed), tuple(anchors)).split()
    assert safe == proposed[: len(safe)]
    assert set(safe).isdisjoint(FACTS)


@settings(max_examples=300)
@given(st.permutations(FINDINGS), st.booleans(), st.booleans(), st.integers(0, 30))
def test_whatever_is_typed_of_it_a_contradiction_is_never_completed(findings, affirmed, by_anchor, typed):
    finding, other, *_ = findings
    known, opposite = f"There is {finding}. ", f"There is no {other} or {finding}"
    if not affirmed:
        known, opposite = f"No {finding}. ", f"There is {finding}"
    text = opposite[: min(typed, len(opposite) - 1)]
    rest = opposite[re.search(r"\w*$", text).start() :]
    anchors = (finding if affirmed else "No Finding",) if by_anchor else ()
    assert finding not in admitted(text if by_anchor else known + text, rest, anchors)


@pytest.mark.parametrize(
    ("text", "proposed", "safe"),
    [
        ("There is a 7 mm nodule. A second nodule measures ", "# mm.", ""),
        ("There is a nodule on the right. Another nodule is on ", "the right.", "the"),
        ("There is a 5 cm mass. A nodule measures ", "# cm.", ""),
        ("The left effusion has resolved. There is an effusion on ", "the left.", "the"),
        ("The nodule was 7 mm last year. The nodule measures ", "# mm.", ""),
        ("Pneumonia ", "is likely.", "is"),
        ("The tube tip ", "is in satisfactory position.", "is in"),
        ("There ", "is air under the diaphragm.", "is"),
        ("There is a pneumothorax ", "without mediastinal shift.", "without"),
        ("The hila are bulky. The hila ", "are normal.", "are"),
        ("The hila are bulky. The hila ", "are otherwise normal.", "are otherwise normal."),
        ("The left hilum is bulky. The right hilum ", "is normal.", "is normal."),
    ],
)
def test_nothing_is_borrowed_from_another_finding_or_time_or_taken_for_granted(text, proposed, safe):
    assert admitted(text, proposed) == safe
