import pytest

from ml.clara.guards.claims import asserted_in, asserting, claims, finding_rules
from ml.clara.starters import starters
from ml.clara.words import words_of
from ml.studies import Modality


@pytest.mark.parametrize(
    ("modality", "sentence", "finding", "present"),
    [
        ("xray", "The heart is mildly enlarged.", "Cardiomegaly", True),
        ("xray", "The heart is not enlarged.", "Cardiomegaly", False),
        ("xray", "Heart size, hila and vessels are all normal.", "Cardiomegaly", False),
        ("xray", "The heart is enlarged and the hila are normal.", "Cardiomegaly", True),
        ("xray", "No edema, effusion or pneumothorax.", "Pleural Effusion", False),
        ("xray", "A pneumothorax is not seen.", "Pneumothorax", False),
        ("xray", "No pneumothorax, but there is an effusion.", "Pleural Effusion", True),
        ("xray", "There is a pericardial effusion.", "Pleural Effusion", None),
        ("xray", "Both lungs remain clear.", "Consolidation", False),
        ("xray", "The lungs are not clear.", "Consolidation", None),
        ("xray", "Dense consolidation is present.", "Airspace Opacity", True),
        ("xray", "No acute intrathoracic process.", "Pneumothorax", False),
        ("eeg", "This is a normal waking EEG.", "Seizure", False),
        ("eeg", "Vertex sharp waves are seen.", "Epileptiform Discharges", None),
        ("eeg", "No focal or generalized slowing.", "Focal Slowing", False),
        ("eeg", "No focal or generalized slowing.", "Generalized Slowing", False),
        ("eeg", "Sleep was not recorded.", "Sleep", False),
        ("eeg", "Seizures were not recorded.", "Seizure", False),
    ],
)
def test_a_sentence_asserts_denies_or_leaves_a_finding(modality, sentence, finding, present):
    made = {claim.present for claim in claims(Modality(modality), words_of(sentence)) if claim.finding == finding}
    assert made == ({present} - {None})


@pytest.mark.parametrize("modality", Modality)
def test_looking_for_one_finding_misses_no_sentence_that_asserts_it(modality):
    sentences = [words_of(starter.text) for starter in starters(modality)]
    for finding in finding_rules(modality):
        expected = [words for words in sentences if finding in asserted_in(modality, words)]
        assert list(asserting(modality, {finding}, sentences)) == expected
