import gzip
import json
import zipfile

import pytest

from clinic_app.files.sources import Skipped, unpacked
from clinic_app.trials.formats import MAX_CRITERIA_CHARACTERS, read_trials
from ml.deepenroll.trial import Trial
from ml.errors import BadInput
from ml.records import Sex

CRITERIA = "Inclusion Criteria:\n\n* Gout\n* Urate \\>= 7 mg/dL"
GOUT = Trial("NCT90000001", "Gout – a diet", CRITERIA, "Two diets.", ("Gout",), Sex.MALE, "18 Years", "")
XML = f"""<?xml version="1.0" encoding="UTF-8"?><clinical_study><id_info><nct_id>NCT90000001</nct_id></id_info>
<brief_title>Gout – a diet</brief_title><brief_summary><textblock>  Two
  diets. </textblock></brief_summary><condition>Gout</condition><eligibility><criteria><textblock>
    {CRITERIA.replace(chr(10), "&#xD;" + chr(10) + "    ")}
  </textblock></criteria><gender>Male</gender><minimum_age>18 Years</minimum_age><maximum_age>N/A</maximum_age>
</eligibility></clinical_study>"""


def study(nct_id="NCT90000001", **limits):
    return {
        "protocolSection": {
            "identificationModule": {"nctId": nct_id, "briefTitle": "Gout – a diet"},
            "descriptionModule": {"briefSummary": "Two diets."},
            "conditionsModule": {"conditions": ["Gout"]},
            "eligibilityModule": {"eligibilityCriteria": CRITERIA, "sex": "MALE", "minimumAge": "18 Years"} | limits,
        }
    }


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with unpacked([path]) as sources:
            return list(read_trials(sources))

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("one.json", json.dumps(study(), indent=2)),
        ("array.JSON", json.dumps([study()])),
        ("page.json", json.dumps({"studies": [study()], "nextPageToken": "x"})),
        ("pages.json", json.dumps([{"studies": [study()]}, {"studies": []}])),
        ("lines.jsonl", f"\r\n{json.dumps(study())}\r\n\r\n"),
        ("packed.json.gz", gzip.compress(json.dumps(study()).encode(), mtime=0)),
        ("windows.json", json.dumps(study(), ensure_ascii=False).encode("utf-16")),
        ("spelling.json", json.dumps(study(sex="male", minimumAge="18 years", maximumAge="N/A"))),
        ("legacy.xml", XML),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_every_form_of_a_study_gives_the_same_trial(read, name, content):
    assert read(name, content) == [GOUT]


def test_each_file_of_an_archive_has_an_outcome(tmp_path):
    with zipfile.ZipFile(tmp_path / "trials.zip", "w") as archive:
        archive.writestr("a.ndjson", f"{json.dumps(study('A'))}\n{json.dumps(study('B'))}")
        archive.writestr("notes.pdf", "%PDF")
    with unpacked([tmp_path / "trials.zip"]) as sources:
        first, second, other = read_trials(sources)
    assert (first.id, second.id, other.name) == ("A", "B", "trials.zip/notes.pdf")


def test_a_text_file_is_one_trials_criteria(read):
    assert read("GOUT-7.txt", CRITERIA.replace("\n", "\r\n")) == [Trial("GOUT-7", "GOUT-7", CRITERIA)]


def test_a_study_without_criteria_is_kept(read):
    (trial,) = read("bare.json", json.dumps(study(eligibilityCriteria=None)))
    assert (trial.id, trial.eligibility, trial.conditions) == ("NCT90000001", "", ("Gout",))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (study(""), "no NCT number"),
        (study(sex="MEN"), "'MEN'"),
        (study(minimumAge="adult"), "'adult'"),
        (study(minimumAge=18), "minimumAge is not text"),
        (study(eligibilityCriteria="x" * (MAX_CRITERIA_CHARACTERS + 1)), "100,000 characters"),
        ({"resourceType": "Patient"}, "no protocolSection"),
        (7, "no protocolSection"),
    ],
)
def test_a_bad_study_is_skipped_with_its_cause_and_the_rest_are_read(read, bad, cause):
    skipped, kept = read("mixed.json", json.dumps([bad, study()]))
    assert cause in skipped.why
    assert kept == GOUT


@pytest.mark.parametrize(
    ("name", "content"), [("a.json", ""), ("a.json", '{"studies": []}'), ("a.txt", " \n"), ("a.xml", "<html/>")]
)
def test_a_file_with_no_trial_says_so(read, name, content):
    assert [type(item) for item in read(name, content)] == [Skipped]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.json", json.dumps(study())[:90], "not valid JSON at line 1"),
        ("error.json", "<html>403 Forbidden</html>", "not valid JSON"),
        ("deep.json", "[" * 5000, "nesting"),
        ("cut.xml", XML[:200], "damaged XML"),
        ("entity.xml", '<!DOCTYPE a [<!ENTITY b "c">]><clinical_study>&b;</clinical_study>', "entities"),
    ],
    ids=["cut", "html", "deep", "cut xml", "entity"],
)
def test_a_damaged_file_is_refused(read, name, content, cause):
    with pytest.raises(BadInput, match=cause):
        read(name, content)


@pytest.mark.parametrize(("name", "count"), [("api_v2_studies.tar.gz", 635), ("legacy_xml.tar.gz", 125)])
def test_the_registrys_own_exports_are_read_whole(public_data, name, count):
    with unpacked([public_data / "trials" / "exports" / name]) as sources:
        assert [type(item) for item in read_trials(sources)] == [Trial] * count
