import pytest

from clinic_app.trials.wording import LOOKS, REASONS, as_printed, label_of
from ml.deepenroll.standings import Reason, Standing


@pytest.mark.parametrize(
    ("criterion", "label"),
    [
        ("Patients with a confirmed diagnosis of gout", "Gout"),
        ("Subjects must have eGFR\n  above 30", "eGFR > 30"),
        ("ALT not more than 2 times the upper limit of normal", "ALT not more than 2 × ULN"),
        ("BMI at or above 30", "BMI at or above 30"),
        ("Has a known history or presence of seizures", "Seizures"),
        ("Patients must not have gout", "Patients must not have gout"),
        ("Participant has not had surgery", "Not had surgery"),
        ("No diagnosis of gout", "No diagnosis of gout"),
        ("A fib on ECG", "A fib on ECG"),
    ],
)
def test_a_label_drops_the_opening_and_never_a_negation(criterion, label):
    assert label_of(criterion) == label


def test_a_criterion_is_printed_without_escapes_and_with_a_line_for_each_item():
    written = "Adequate marrow\n   function:\n\n  * ANC \\>= 1,500\n  * Platelets \\> 100"
    assert as_printed(written) == "Adequate marrow function:\n* ANC >= 1,500\n* Platelets > 100"


def test_every_standing_has_its_own_glyph_and_every_reason_its_sentence():
    assert len({LOOKS[standing].glyph for standing in Standing}) == len(Standing)
    assert set(REASONS) == set(Reason)
