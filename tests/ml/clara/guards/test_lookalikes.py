import pytest

from ml.clara.datafiles import rules
from ml.clara.guards.claims import finding_rules
from ml.studies import Modality
from tests.ml.clara.guards.test_guard import admitted

XRAY, EEG = Modality
OPACITY = ("Airspace Opacity",)


@pytest.mark.parametrize(
    ("modality", "known", "lead", "good_news"),
    [
        (XRAY, "Patchy opacity", "No focal ", "consolidation."),
        (XRAY, "Pneumonia", "No focal ", "consolidation."),
        (XRAY, "A mass", "No suspicious ", "opacities."),
        (XRAY, "A vague density", "No ", "nodule."),
        (XRAY, "Something odd in the lower zone", "No ", "infiltrate."),
        (XRAY, "A blunted angle", "No ", "effusion."),
        (XRAY, "An air-fluid level", "No ", "pneumothorax."),
        (XRAY, "A wedge deformity", "No ", "fracture."),
        (XRAY, "Whiteout", "No ", "effusion."),
        (XRAY, "A lytic lesion", "No acute bony ", "abnormality."),
        (XRAY, "A lytic lesion", "No acute bony ", "changes."),
        (XRAY, "Adenopathy", "The mediastinum is ", "unremarkable."),
        (XRAY, "Fibrosis", "The lungs are ", "clear."),
        (XRAY, "Pericardial effusion", "The heart is ", "normal."),
        (EEG, "A seizure", "There are no ", "spikes."),
        (EEG, "A seizure", "No ", "clinical events."),
        (EEG, "A seizure", "No ", "rhythmic patterns."),
        (EEG, "Focal slowing", "No ", "asymmetry."),
        (EEG, "Vertex waves", "No ", "sleep."),
        (EEG, "The alpha rhythm is 6.5 Hz", "The background is ", "normal."),
        (EEG, "Coma", "No ", "abnormality."),
    ],
)
def test_only_the_author_begins_to_deny_what_a_finding_may_be(modality, known, lead, good_news):
    assert admitted(lead, good_news, modality=modality) == good_news
    assert admitted(f"{known}. {lead}", good_news, modality=modality) == ""
    assert admitted(lead, good_news, (known,), modality=modality) == ""
    assert admitted(lead + good_news[0], good_news, (known,), modality=modality).startswith(good_news[:5])


@pytest.mark.parametrize(
    ("text", "anchors", "safe"),
    [
        ("No ", (*OPACITY, "No Finding"), ""),
        ("An opacity without ", (), ""),
        ("A left opacity. No right ", (), "consolidation."),
        ("No other ", OPACITY, "consolidation."),
        ("An opacity, but no consolidation. No ", (), "consolidation."),
        ("No ", ("Cardiomegaly",), "consolidation."),
    ],
)
def test_a_lookalike_may_be_denied_elsewhere_or_once_the_author_has_denied_it(text, anchors, safe):
    assert admitted(text, "consolidation.", anchors) == safe


@pytest.mark.parametrize(
    ("modality", "known", "lead", "proposed"),
    [
        (XRAY, "An opacity", "No ", "focal airspace"),
        (XRAY, "An opacity", "No ", "focal airspace disease."),
        (XRAY, "Consolidation", "No focal ", "air space"),
        (XRAY, "A mass", "No ", "focal areas of"),
        (XRAY, "A mass", "No ", "acute cardiopulmonary"),
        (XRAY, "An effusion", "There is no ", "pleural"),
        (XRAY, "Pneumoperitoneum", "No ", "free subdiaphragmatic"),
        (XRAY, "A lytic lesion", "No acute ", "bony"),
        (EEG, "A seizure", "No ", "electrographic"),
        (EEG, "Coma", "There is no ", "generalized"),
    ],
)
def test_a_suggestion_does_not_stop_just_short_of_a_denial_that_it_may_not_make(modality, known, lead, proposed):
    assert admitted(lead, proposed, modality=modality) == proposed
    assert admitted(f"{known}. {lead}", proposed, modality=modality) == ""


def test_a_denial_may_lead_to_any_name_that_is_safe_or_that_the_author_has_begun():
    assert admitted("Atelectasis. No ", "focal airspace") == "focal airspace"
    assert admitted("An opacity. No ", "focal bony abnormality.") == "focal bony abnormality."
    assert admitted("An opacity. No focal a", "airspace disease.") == "airspace"


@pytest.mark.parametrize(
    ("known", "proposed"),
    [
        ("Increased markings at the left base", "acute cardiopulmonary abnormality."),
        ("Collapse of the left lung", "acute cardiopulmonary abnormality."),
        ("Rib fractures", "acute bony changes."),
        ("Rib fractures", "focal thoracic bony findings."),
        ("Rib fractures", "acute bony or soft tissue abnormality."),
    ],
)
def test_a_blanket_denial_is_not_offered_beside_what_it_would_cover(known, proposed):
    assert admitted("A granuloma. No ", proposed) == proposed
    assert admitted(f"{known}. No ", proposed) in ("", "acute")


@pytest.mark.parametrize(
    ("modality", "known", "other"),
    [
        (XRAY, "empyema", "hemothorax"),
        (EEG, "lpds", "hypsarrhythmia"),
        (EEG, "lpds", "gpds"),
        (EEG, "asymmetry", "breach"),
    ],
)
def test_a_finding_is_no_ground_for_another_that_shares_its_rule(modality, known, other):
    assert admitted(f"{known}. There is ", other, modality=modality) == ""
    assert admitted(f"{other}. There is ", other, modality=modality) == other


@pytest.mark.parametrize(
    ("text", "proposed", "safe"),
    [
        ("Mild cardiomegaly. The heart is ", "severely enlarged.", "mildly enlarged."),
        ("The heart is severely enlarged. There is ", "mild cardiomegaly.", "severe cardiomegaly."),
        ("Left effusion. There is a ", "right-sided effusion.", "left-sided effusion."),
        ("Large right effusion. Small ", "right effusion.", ""),
        ("Large right effusion. Small e", "effusion.", "effusion."),
        ("Large right effusion. Moderate to large ", "right effusion.", "right effusion."),
        ("Large right effusion, small left effusion. Small ", "left effusion.", "left effusion."),
    ],
)
def test_a_finding_keeps_its_size_and_side_in_any_wording(text, proposed, safe):
    assert admitted(text, proposed) == safe


def test_slowing_of_either_kind_contradicts_no_slowing():
    for anchor in ("Focal Slowing", "Generalized Slowing"):
        assert "slowing" not in admitted("No ", "abnormal slowing is seen.", (anchor,), modality=EEG)


@pytest.mark.parametrize(
    ("modality", "anchor", "graver"),
    [
        (XRAY, "hyperinflation", "emphysema"),
        (XRAY, "Pleural Effusion", "empyema"),
        (XRAY, "Edema", "chf"),
        (EEG, "Seizure", "status epilepticus"),
    ],
)
def test_an_anchor_is_no_ground_for_a_graver_kind_of_it(modality, anchor, graver):
    assert admitted("There is ", graver, (anchor,), modality=modality) == ""
    assert admitted("There is ", graver, (graver,), modality=modality) == graver


@pytest.mark.parametrize(("hz", "safe"), [(7.5, ""), (8, "normal."), (10.5, "normal.")])
def test_a_slow_measured_rhythm_puts_the_background_in_doubt(hz, safe):
    study = {"modality": EEG, "analysis": {"measurements": {"posterior_rhythm_hz": hz}}}
    assert admitted("The background is ", "normal.", **study) == safe


def test_vessels_that_no_rule_can_read_are_not_called_normal():
    assert admitted("Prominent vessels. The vascularity is ", "normal.") == ""


def test_plain_words_do_not_add_up_to_a_finding():
    assert admitted("There are ", "endplate changes.") == "endplate"
    assert admitted("Degenerative ", "endplate changes.") == "endplate changes."


@pytest.mark.parametrize("modality", Modality)
def test_the_tables_name_only_findings_that_have_rules(modality):
    table = rules(f"{modality}_findings")
    named = {name for one, its in table["may_be"].items() for name in (one, *its)}
    named |= {name for doubt in table["doubt"] for name in (*doubt["beside"], *doubt.get("unless", ()))}
    assert named <= {"?", *finding_rules(modality), *rules("guards")["parts_with_rules"]}
