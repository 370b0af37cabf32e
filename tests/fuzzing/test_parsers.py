"""A moment of what `benchmarks/fuzz.py` does at length: seeded, and with no guidance from coverage."""

from contextlib import suppress
from random import Random

import pytest

from ml.errors import BadInput
from tests.fuzzing.targets import TARGETS

INPUTS = {"criteria": 100, "quantities": 400, "notes": 200, "records": 300}


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_reads_or_refuses_whatever_it_is_given(name):
    target, random, read = TARGETS[name], Random(name), 0
    for _ in range(INPUTS[name]):
        data = target.mutated(*random.choices(target.examples(), k=2), random)[:4000]
        try:
            with suppress(BadInput):
                target.run(data)
                read += 1
        except Exception as fault:
            fault.add_note(f"The input was {data!r}")
            raise
    assert read > INPUTS[name] / 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("criteria", "Exclusion Criteria" + ":" * 60 + " any other tumour" + ":" * 60 + " severe"),
        ("criteria", "Exclusion " + "Criteria:" * 130),
        ("criteria", "* No CNS " + "disease)is,:Anticoagulant therapy" * 30),
        ("criteria", "Inclusion Criteria:\n* Stroke more than " + "9" * 400 + " times"),
        ("criteria", "Exclusion Criteria:\n* Nursing ſtage İİİ or liver"),
        ("notes", "HBsAg POSİTİVE. Cough for sıx days, sınce Aprıl 2020."),
    ],
    ids=lambda value: value[:24],
)
def test_what_once_crashed_or_hung_a_parser_is_read(name, text):
    TARGETS[name].run(text.encode())


def test_every_example_file_is_sound():
    for example in TARGETS["records"].examples():
        TARGETS["records"].run(example)
