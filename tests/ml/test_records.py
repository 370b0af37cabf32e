from dataclasses import fields, replace

import pytest

from ml.records import Concept, Fact, Kind, Quantity

FACT = Fact("7", Concept(Kind.MEASUREMENT, "Urate"), quantity=Quantity(7.5, 7.5, "mg/dL"))


@pytest.mark.parametrize("value", [FACT, FACT.quantity])
def test_facts_and_quantities_are_one_member_of_a_set_only_if_every_field_is_equal(value):
    others = [replace(value, **{field.name: "other"}) for field in fields(value)]
    assert len({value, replace(value), *others}) == 1 + len(others)
