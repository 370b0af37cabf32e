import math

import pytest

from ml.language.terminology import terminology
from ml.language.units import convert, unit_at


@pytest.mark.parametrize(
    ("analyte", "value", "unit", "expected"),
    [
        ("glucose", 7, "mmol/L", 126.1),
        ("creatinine", 88.4, "µmol/l", 1),
        ("total bilirubin", 34.2, "umol/L", 2),
        ("calcium", 5, "mEq/L", 10.02),
        ("potassium", 4.1, "mEq/L", 4.1),
        ("hba1c", 53, "mmol/mol", 7),
        ("platelet count", 90_000, "/mm^3", 90),
        ("platelet count", 90, "K/uL", 90),
        ("platelet count", 90, "10*3/uL", 90),
        ("platelet count", 90, "x10E3/uL", 90),
        ("platelet count", 90, "× 10⁹/L", 90),
        ("platelet count", 90, "x 109/L", 90),
        ("platelet count", 90, "G/L", 90),
        ("cd4 count", 0.2, "10^9/L", 200),
        ("cd4 count", 200, "cells/mm3", 200),
        ("hemoglobin", 110, "G/L", 11),
        ("alt", 1, "ukat/L", 60),
        ("alt", 45, "[IU]/L", 45),
        ("tsh", 2, "uIU/mL", 2),
        ("egfr", 45, "mL/min/{1.73_m2}", 45),
        ("egfr", 45, "ml/min per 1.73 m2", 45),
        ("body weight", 220, "[lb_av]", 99.79),
        ("body height", 1.8, "m", 180),
        ("body temperature", 101.3, "[degF]", 38.5),
        ("body temperature", 38, "Cel", 38),
        ("heart rate", 70, "{beats}/min", 70),
        ("bmi", 31, "kg/m²", 31),
        ("ecog", 1, "{score}", 1),
        ("inr", 2.5, "{INR}", 2.5),
        ("inr", 2.5, "ratio", 2.5),
        ("d-dimer", 0.5, "ug{FEU}/mL", 500),
    ],
)
def test_values_convert_to_the_analytes_own_unit(analyte, value, unit, expected):
    assert convert(value, unit, terminology()[analyte]) == pytest.approx(expected, rel=0.002)


@pytest.mark.parametrize(
    ("analyte", "unit"), [("absolute neutrophil count", "%"), ("glucose", "mg"), ("albumin", "mmol/L"), ("alt", "pots")]
)
def test_a_unit_that_measures_something_else_gives_no_value(analyte, unit):
    assert convert(5, unit, terminology()[analyte]) is None


@pytest.mark.parametrize(
    ("analyte", "value", "expected"),
    [("hemoglobin", 9, 9), ("hemoglobin", 90, 9), ("hemoglobin", 27, None), ("ejection fraction", 0.35, 35)],
)
def test_a_bare_number_takes_the_unit_that_its_size_shows(analyte, value, expected):
    assert convert(value, "", terminology()[analyte]) == expected


def test_a_converted_value_lands_exactly_on_its_threshold_and_bounds_stay_open():
    assert convert(70, "g/L", terminology()["hemoglobin"]) == 7
    assert convert(math.inf, "g/L", terminology()["hemoglobin"]) == math.inf
    assert convert(math.nextafter(70, math.inf), "g/L", terminology()["hemoglobin"]) > 7
    assert convert(math.nextafter(7, 0), "g/dL", terminology()["hemoglobin"]) < 7


@pytest.mark.parametrize(
    ("rest", "unit"),
    [
        (" mg/dL or more", "mg/dL"),
        ("/µL.", "/µL"),
        (r" x 10\^9/L and", r"x 10\^9/L"),
        (" mL/min/1.73 m2 at", "mL/min/1.73 m2"),
        (" mL/min/1.73 m2) or", "mL/min/1.73 m2"),
        (" mm of Hg", "mm of Hg"),
        (" mm Hg", "mm Hg"),
        ("% of", "%"),
        (" in the arm", None),
        (" mild", None),
    ],
)
def test_a_unit_is_read_after_its_number(rest, unit):
    assert unit_at(f"5{rest}", 1) == (unit and (unit, 1 + rest.index(unit) + len(unit)))
