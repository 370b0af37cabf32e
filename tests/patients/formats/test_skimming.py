from datetime import date
from pathlib import PurePosixPath

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clinic_app.files import sources
from clinic_app.patients.formats import read_records
from clinic_app.patients.formats.fhir.skimming import skimmed
from ml.errors import BadInput
from tests.patients.fhir_samples import about, coded, condition, lines, observation, order, patient

WHO = st.sampled_from(["p1", "p2", "on-file", "stranger"])
WHEN = st.sampled_from(["2026-02-03", "2150-01-02T10:00:00Z", "2150", "0001-01-01", "soon", "", None, 7])
RESOURCES = st.one_of(
    st.builds(observation, patient=WHO, effectiveDateTime=WHEN, valueInteger=st.just(7)),
    st.builds(observation, patient=WHO, code=st.sampled_from([coded("69453-9"), coded(5), "urate", None])),
    st.builds(order, patient=WHO, authoredOn=WHEN),
    st.builds(condition, patient=WHO, recordedDate=WHEN, onsetDateTime=WHEN),
    st.builds(condition, subject=st.sampled_from([None, {}, {"identifier": {"value": "7"}}, "Patient/p1"])),
    st.builds(about, st.sampled_from(["Claim", "Encounter"]), patient=WHO, period=st.just({"end": "2151-01-01"})),
    st.just(patient("p2")),
)


@pytest.fixture
def read_in_passages(tmp_path, monkeypatch):
    def read(text, characters):
        monkeypatch.setattr(sources, "PASSAGE_CHARACTERS", characters)
        (path := tmp_path / "all.ndjson").write_text(text)
        source = sources.Source(PurePosixPath(path.name), path)
        return list(read_records([source], today=date(2026, 6, 1), is_known="on-file".__eq__))

    return read


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(RESOURCES, max_size=8))
def test_skimming_gives_what_reading_every_line_whole_does(read_in_passages, resources):
    text = lines(patient(), *resources)
    assert read_in_passages(text, 1) == read_in_passages(text, len(text))


def test_ordinary_lines_are_skimmed():
    assert skimmed(lines(observation(), order(patient="p2"), about("Claim"))) == {"Patient/p1": 1, "Patient/p2": 0}


@pytest.mark.parametrize(
    ("last", "message"),
    [(lines(condition())[:-9], "cut short at line 5"), (lines(condition(context={"a": 1})), "STU3")],
)
def test_a_fault_after_skimmed_lines_still_stops_the_import(read_in_passages, last, message):
    with pytest.raises(BadInput, match=message):
        read_in_passages(lines(patient(), *[observation()] * 3) + last, 1)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\n\n"])
@pytest.mark.parametrize("characters", [1, 2, 50, 333, 10_000])
def test_a_faults_line_is_the_same_wherever_a_passage_ends(read_in_passages, characters, ending):
    text = lines(patient(), *[observation()] * 5).replace("\n", ending)
    with pytest.raises(BadInput, match=f"damaged at line {text.count(chr(10)) + 1};"):
        read_in_passages(text + "{oops}", characters)
