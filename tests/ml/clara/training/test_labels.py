import pytest

from ml.clara.reports import PastReport
from ml.clara.training.labels import labels_of
from ml.studies import Modality


@pytest.mark.parametrize(
    ("modality", "findings", "impression", "stated", "doubted"),
    [
        ("xray", "The lungs are clear.", "No acute disease.", {"No Finding"}, set()),
        ("xray", "Cardiomegaly. No effusion.", "Possible edema.", {"Cardiomegaly"}, {"Edema"}),
        ("xray", "No effusion.", "Zorbic aorta.", set(), {"No Finding"}),
        (
            "eeg",
            "Spindles are seen. No drowsiness.",
            "Normal EEG.",
            {"Normality", "Sleep", "Spindles"},
            {"Vertex Waves"},
        ),
    ],
)
def test_a_report_states_doubts_or_denies_each_anchor(modality, findings, impression, stated, doubted):
    assert labels_of(Modality(modality), PastReport("1", findings, impression)) == (stated, doubted)
