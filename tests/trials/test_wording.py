from datetime import date

import pytest

from clinic_app.trials.wording import LOOKS, REASONS, UNDATED, as_printed, label_of, source_label, why
from ml.deepenroll.standings import Assessment, Evidence, Reason, Standing
from ml.records import Concept, Fact, Kind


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


@pytest.mark.parametrize(("day", "said"), [(None, UNDATED), (date(2019, 1, 1), REASONS[Reason.STALE])])
def test_a_value_is_called_too_old_only_if_it_has_a_date(day, said):
    cited = Evidence("eGFR 85", day, Fact("p1", Concept(Kind.MEASUREMENT, "eGFR")))
    assert why(Assessment(Standing.UNKNOWN, (cited,), Reason.STALE), "exclusion") == said


@pytest.mark.parametrize(
    ("source", "label"),
    [
        ("Observation/1075a98a4c4acc88", "Observation/1075a98a4c4acc88"),
        ("observations/1075a98a4c4acc88", "observations"),
        ("sheet-364334e52878/1075a98a4c4acc88", "The clinic's own table"),
        ("sheet-364334e52878/R17", "The clinic's own table, entry R17"),
        ("", "The record"),
    ],
)
def test_a_source_is_shown_without_our_digests(source, label):
    assert source_label(source) == label
