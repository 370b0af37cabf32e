from datetime import date
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from clinic_app.reports.formats.manifest import Listing, link
from clinic_app.reports.models import Study
from ml.study_files import Header
from tests.reports.made_up_studies import write_film

HEADER = "file,patient id,name,birth date"
ADA = "MRN-20417,Ada Fenwick,1961-04-23"


@pytest.fixture
def send(upload, tmp_path):
    """`send(manifest, *names)` uploads a folder of different pictures, with the manifest among them."""

    def send_folder(manifest, *names, encoding="utf-8"):
        (drive := tmp_path / "drive").mkdir(exist_ok=True)
        for number, name in enumerate(names):
            (drive / name).parent.mkdir(exist_ok=True)
            Image.linear_gradient("L").resize((64, 64 + number)).save(drive / name)
        if manifest:
            (drive / "list.csv").write_bytes(manifest.encode(encoding))
        return upload(drive).receipt

    return send_folder


@pytest.mark.parametrize(
    ("manifest", "encoding"),
    [
        (f"{HEADER}\nward/17.png,{ADA}\n", "utf-8"),
        (
            "Films\r\n\r\nMRN;Surname;First name;DOB;File Name\r\nMRN-20417;Fenwick;Ada;23.04.1961;17\r\n;;;;\r\n",
            "utf-16",
        ),
        (
            'Path\tPatient_ID\tName\tBorn\nD:\\drive\\WARD\\17.PNG\tMRN-20417\t"Fenwick, Ada"\t23 Apr 1961\n',
            "utf-8-sig",
        ),
    ],
)
def test_a_manifest_links_a_picture_however_it_was_saved(send, manifest, encoding):
    counts = send(manifest, "ward/17.png", encoding=encoding)["counts"]
    patient = Study.objects.get().patient
    assert (patient.number, patient.name, patient.born.earliest) == ("MRN-20417", "Ada Fenwick", date(1961, 4, 23))
    assert sum(counts.values()) == 2 * counts["files"] == 4


def test_views_are_grouped_by_accession_or_by_day_and_view_but_never_by_patient_alone(send):
    rows = ["a,A1,,", "b,A1,,", "c,,2026-03-02,PA", "d,,2026-03-02,LL", "e,,2026-03-02,PA", "f,,,", "g,,,"]
    send("file,accession,study date,view,mrn\n" + ",MRN-20417\n".join([*rows, ""]), *(f"{n}.png" for n in "abcdefg"))
    grouped = ["".join(file.name[0] for file in study.files.all()) for study in Study.objects.all()]
    assert grouped == ["ab", "cd", "e", "f", "g"]


@pytest.mark.parametrize(
    ("rows", "doubt"),
    [
        (f"a/1.png,{ADA}\na/1.png,MRN-2,Ben Okoro,", "Rows 2 and 3 of the manifest disagree"),
        (f"1.png,{ADA}", "fits several files"),
        ("a/1.png,MRN-20417,Ada Fenwick,never", "not a date"),
        ("a/1.png,MRN-20417,Fenwick, Ada,1961-04-23", "more cells"),
        ("a/1.png,1.23457E+11,Ada Fenwick,", "rounded"),
        ("a/1.png,MRN-70412,Ada Fenwick,1961-04-23", "another birth date"),
    ],
)
def test_a_doubtful_row_links_nobody(film, send, rows, doubt):
    send(f"{HEADER}\n{rows}\n", "a/1.png", "b/1.png")
    first, second = Study.objects.exclude(pk=film.pk)
    assert (first.patient, second.patient) == (None, None)
    assert doubt in first.doubt


@pytest.mark.parametrize(
    ("tags", "number"),
    [
        ({"PatientID": "ANON7", "PatientName": "Anonymous", "PatientBirthDate": "19000101"}, "MRN-20417"),
        ({"PatientID": "ANON7", "PatientSex": "M"}, None),
        ({"PatientID": ""}, None),
        ({}, None),
    ],
)
def test_a_manifest_names_an_anonymised_film_but_never_overrules_a_header(send, tmp_path, tags, number):
    write_film(tmp_path / "drive" / "IM1", **tags)
    send(f"{HEADER},sex\nIM1,{ADA},F\n")
    patient = Study.objects.get().patient
    assert (patient and patient.number) == number


def test_a_later_manifest_links_what_is_here_and_a_contrary_one_holds_it(send):
    send("", "17.png")
    assert send(f"{HEADER}\n17.png,{ADA}\n")["counts"]["already here"] == 1
    assert Study.objects.get().patient.name == "Ada Fenwick"
    for _ in range(2):
        send(f"{HEADER}\n17.png,MRN-2,Ben Okoro,\n")
        assert Study.objects.get().patient is None


def test_a_manifest_that_disputes_a_signed_study_is_a_problem_on_the_receipt(send, write):
    send(f"{HEADER}\n17.png,{ADA}\n", "17.png")
    write(Study.objects.get(), sign=True)
    said = [send(f"{HEADER}\n17.png,{row}\n")["outcomes"][1] for row in (ADA, "MRN-2,Ben Okoro,")]
    assert [outcome["is_problem"] for outcome in said] == [False, True]
    assert Study.objects.get().patient.name == "Ada Fenwick"


def test_a_manifest_gives_a_picture_its_referrer_and_facility(send):
    send("file,mrn,Referring Physician,Facility\na,MRN-20417,Dr Ames,Northfield\n", "a.png")
    assert Study.objects.values_list("referrer", "institution").get() == ("Dr Ames", "Northfield")


def test_a_column_that_names_the_kind_of_study_groups_nothing(send):
    send("file,mrn,study\na,MRN-20417,Chest\nb,MRN-20417,Chest\n", "a.png", "b.png")
    assert list(Study.objects.values_list("description", flat=True)) == ["Chest", "Chest"]


@pytest.mark.parametrize(
    ("manifest", "said"),
    [
        (f"{HEADER}\n17.png,{ADA}\n18.png,{ADA}\n", "No file came for 1 row (3)"),
        (f"{HEADER}\n17.png,MRN-20417,Ada Fenwick,03/04/1961\n", "day or month first"),
        ("file,ward\n17.png,4\n", "needs rows under the headings"),
    ],
)
def test_the_receipt_says_what_is_wrong_with_a_manifest(send, manifest, said):
    outcome = send(manifest, "17.png")["outcomes"][0]
    assert (outcome["name"], outcome["is_problem"], said in outcome["text"]) == ("list.csv", True, True)


PATHS = st.lists(st.sampled_from("abc"), min_size=1, max_size=4).map(tuple)


@given(st.lists(PATHS, max_size=8, unique=True), PATHS)
def test_a_row_fits_the_file_at_its_path_or_else_those_that_end_alike(paths, wanted):
    alike = [path for path in paths if path[-len(wanted) :] == wanted[-len(path) :]]
    listing = Listing(PurePosixPath("list.csv"), 2, "/".join(wanted), Header("1"))
    linked, _ = link([listing], [PurePosixPath(*path) for path in paths])
    assert {paths[place] for place in linked} == set([wanted] if wanted in paths else alike)


def test_each_manifest_speaks_for_its_own_folder():
    listings = [Listing(PurePosixPath(folder, "list.csv"), 2, "1.png", Header(folder)) for folder in "ab"]
    linked, _ = link(listings, [PurePosixPath("b/1.png"), PurePosixPath("a/1.png")])
    assert linked == {0: listings[1], 1: listings[0]}


def test_a_manifest_never_claims_a_file_in_another_manifests_folder():
    listings = [Listing(PurePosixPath("a/list.csv"), 2, "1.png", Header("a"))]
    listings += [Listing(PurePosixPath("b/list.csv"), 2, "2.png", Header("b"))]
    assert link(listings, [PurePosixPath("b/1.png")])[0] == {}
