import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinic_app.reports.signing.checks import concerns
from clinic_app.reports.signing.critical import critical_findings, shipped_list
from ml.studies import Modality

XRAY, EEG = Modality.XRAY, Modality.EEG


def kinds(modality, findings, impression, **others):
    return {concern.kind for concern in concerns(modality, {"findings": findings, "impression": impression, **others})}


@pytest.mark.parametrize(
    ("modality", "findings", "impression", "kind"),
    [
        (XRAY, "Clear lungs.", " ", "empty"),
        (XRAY, "A [size] nodule.", "Nodule.", "blank"),
        (XRAY, "Clear lungs. No focal...", "Normal.", "unfinished"),
        (XRAY, "A ___ mm nodule.", "Nodule.", "blank"),
        (XRAY, "Pleural fluid lies on the left.", "Right effusion.", "side"),
        (XRAY, "Left effusion. Right pneumothorax.", "Right effusion and left pneumothorax.", "side"),
        (XRAY, "A left PICC ends high. Old right rib fractures.", "The right PICC should be advanced.", "side"),
        (XRAY, "LLL opacity.", "RLL opacity.", "side"),
        (XRAY, "The left costophrenic angle is blunted.", "Small R effusion.", "side"),
        (EEG, "Focal slowing at F7 and T3.", "Right temporal slowing.", "side"),
        (XRAY, "Opacity in the left middle lobe.", "Pneumonia.", "side"),
        (EEG, "Sharp waves are seen in the left temporal region, maximal at T4.", "Abnormal EEG.", "side"),
        (EEG, "There is left temporal slowing.", "Abnormal EEG, with right temporal slowing.", "side"),
        (XRAY, "The heart is enlarged.", "Normal chest.", "contradiction"),
        (XRAY, "There is no pneumothorax.", "Apical pneumothorax.", "contradiction"),
        (XRAY, "A moderate effusion is present.", "No acute disease.", "contradiction"),
        (XRAY, "Large effusion.", "No large effusion.", "contradiction"),
        (XRAY, "No effusion or pneumothorax. Small left effusion.", "Fluid.", "contradiction"),
        (EEG, "Frequent spikes are present.", "This is a normal EEG.", "contradiction"),
    ],
)
def test_a_fault_is_found(modality, findings, impression, kind):
    assert kinds(modality, findings, impression) == {kind}


@pytest.mark.parametrize(
    ("modality", "findings", "impression"),
    [
        (XRAY, "Left effusion. No right effusion.", "Left effusion."),
        (XRAY, "Bilateral effusions, larger on the left.", "Right effusion, and a larger left one."),
        (XRAY, "Left effusion. A right PICC is in place.", "Right PICC. Left effusion."),
        (XRAY, "A healed rib fracture. A calcified nodule.", "No acute disease."),
        (XRAY, "The left effusion has resolved.", "No effusion."),
        (XRAY, "No large effusion.", "Trace effusion."),
        (XRAY, "Right effusion.", "Right effusion. L1 is wedged."),
        (EEG, "Left temporal sharp waves, maximal at T3 and F7.", "Abnormal EEG, with left temporal sharp waves."),
    ],
)
def test_a_sound_report_passes(modality, findings, impression):
    assert kinds(modality, findings, impression) == set()


def test_a_blank_in_any_section_blocks_and_a_warning_does_not():
    sections = {"comparison": "Film of [date].", "findings": "Left effusion.", "impression": "Right effusion."}
    assert [(concern.kind, concern.blocks) for concern in concerns(XRAY, sections)] == [
        ("blank", True),
        ("side", False),
    ]


def test_each_sentence_that_trails_off_is_pointed_to():
    [concern] = concerns(XRAY, {"findings": "Clear lungs. The heart... no focal… A [size...] is", "impression": "Ok."})[
        1:
    ]
    assert ([place.text for place in concern.places], concern.blocks) == (["The heart...", "no focal…"], False)


PIECES = [
    "left",
    "right",
    "effusion",
    "no",
    "T4",
    "lingula",
    "normal EEG",
    "[",
    "]",
    ".",
    ",",
    "…",
    "\n",
    "😀",
    "İ",
    "and",
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=25).map(" ".join)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.sampled_from(list(Modality)), TEXT, TEXT)
def test_every_place_quotes_its_section_exactly(modality, findings, impression):
    sections = {"findings": findings, "impression": impression}
    for concern in concerns(modality, sections):
        assert all(sections[place.section][place.start : place.end] == place.text for place in concern.places)


@pytest.mark.parametrize(
    ("modality", "sentence", "finding"),
    [
        (XRAY, "Possible small PNEUMOTHORAX.", "Pneumothorax"),
        (XRAY, "No effusion, but there is a pneumothorax.", "Pneumothorax"),
        (XRAY, "The tube ends in the right main bronchus.", "Misplaced tube or line"),
        (XRAY, "Free gas lies under the diaphragm.", "Pneumoperitoneum"),
        (XRAY, "Status post biopsy with a small pneumothorax.", "Pneumothorax"),
        (XRAY, "The pneumothorax has nearly resolved.", "Pneumothorax"),
        (XRAY, "Partial interval resolution of the pneumothorax.", "Pneumothorax"),
        (XRAY, "The pneumothorax has resolved with a small residual.", "Pneumothorax"),
        (XRAY, "The pneumothorax has cleared only partly since yesterday.", "Pneumothorax"),
        (XRAY, "The pneumothorax probably resolved.", "Pneumothorax"),
        (EEG, "The seizures nearly stopped after lorazepam.", "Electrographic seizure"),
        (XRAY, "The pneumothorax has resolved with no residual.", None),
        (XRAY, "Status post biopsy, small pneumothorax.", "Pneumothorax"),
        (XRAY, "A hilar mass, worrisome for cancer.", "Suspected malignancy"),
        (XRAY, "Clips from an axillary dissection.", None),
        (XRAY, "No effusion or pneumothorax.", None),
        (XRAY, "A pneumothorax is not seen.", None),
        (XRAY, "The pneumothorax has resolved.", None),
        (XRAY, "The lungs are free of air space disease.", None),
        (EEG, "Three seizures were recorded.", "Electrographic seizure"),
        (EEG, "Abnormal, due to a left temporal seizure.", "Electrographic seizure"),
        (EEG, "Two seizures, which confirm a seizure disorder.", "Electrographic seizure"),
        (EEG, "This supports a seizure disorder.", None),
        (EEG, "No seizures were recorded.", None),
        (EEG, "Seizures were not recorded.", None),
        (EEG, "This raises the risk of seizures.", None),
    ],
)
def test_only_what_is_stated_or_suspected_is_critical(modality, sentence, finding):
    found = critical_findings(shipped_list(modality), [sentence])
    assert [each.finding for each in found] == ([finding] if finding else [])
