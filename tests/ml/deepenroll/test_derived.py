import pytest

from ml.deepenroll.standings import Reason, Standing
from tests.ml.deepenroll.test_check import assessed


@pytest.mark.parametrize(
    ("record", "reason", "cited"),
    [
        ("Body weight = 70 kg, undated; Body height = 170 cm, undated", Reason.STALE, 2),
        ("Body weight = 70 kg, 900d; Body height = 170 cm", Reason.STALE, 2),
        ("Body weight = 70 kg, 900d", Reason.MISSING, 0),
    ],
)
def test_a_value_that_could_be_derived_but_for_its_dates_is_out_of_date_and_not_missing(record, reason, cited):
    found = assessed("in: BMI 18 to 30", record)
    assert (found.standing, found.reason, len(found.evidence)) == (Standing.UNKNOWN, reason, cited)
