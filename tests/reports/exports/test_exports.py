"""Each format is read back by a library that had no part in writing it."""

import re
from base64 import b64decode
from datetime import date
from xml.etree import ElementTree

import gdcm
import hl7
import hl7apy.parser
import pypdfium2
import pytest
import typst
from django.utils import timezone
from fhirclient.models.diagnosticreport import DiagnosticReport
from hypothesis import given
from hypothesis import strategies as st
from pydicom import config, dcmread
from pydicom.datadict import keyword_for_tag

from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.patients.importing import store
from clinic_app.patients.models import Patient
from clinic_app.reports import actions
from clinic_app.reports.exports import hl7 as hl7_export
from clinic_app.reports.exports import pdf as pdf_export
from clinic_app.reports.exports.routes import FORMATS
from clinic_app.reports.models import Study
from clinic_app.reports.sections import HEADINGS
from ml.records import Days, Person, Sex

EFFUSION, CLEAR = "There is a small left pleural effusion.", "The right lung is clear."
MARKUP = r'Ratio 1|2 ^ a&b ~ c\.br\d <b>bold</b> *star* _low_ #panic("x") $x$ // note'
ORDER = {"AccessionNumber": "A-9031", "ReferringPhysicianName": "Ames^Iris", "InstitutionName": "Northfield Clinic"}
every_format = pytest.mark.parametrize("name", FORMATS)


def pdf_pages(content):
    document = pypdfium2.PdfDocument(content)
    try:
        return [page.get_textpage().get_text_bounded() for page in document]
    finally:
        document.close()


def unspelled(text):
    """Which letters a PDF spells out depends on the machine's fonts."""
    return re.sub(r"\[U\+ ?(\w+)\]", lambda mark: chr(int(mark[1], 16)), text)


def hl7_texts(content):
    message = hl7.parse(content.decode())
    return [message.unescape(str(each[5])).replace("\r", "\n") for each in message.segments("OBX")]


def gdcm_values(dataset):
    """Each keyword's values, at any depth."""
    found, elements = {}, dataset.GetDES().begin()
    while not elements.equal(dataset.GetDES().end()):
        element = elements.next()
        keyword = keyword_for_tag(element.GetTag().GetElementTag())
        if str(element.GetVR()) == "SQ":
            items = element.GetValueAsSQ()
            for number in range(items.GetNumberOfItems() if not element.IsEmpty() else 0):
                for inner, values in gdcm_values(items.GetItem(number + 1).GetNestedDataSet()).items():
                    found.setdefault(inner, []).extend(values)
                    found.setdefault(f"{keyword}.{inner}", []).extend(values)
        else:
            value = "" if element.IsEmpty() else element.GetByteValue().GetBuffer().rstrip(" \0")
            found.setdefault(keyword, []).append(value)
    return found


@pytest.fixture
def export(api, clinician):
    def download(study, name):
        reply = api(clinician).get(f"/api/studies/{study.pk}/export/{name}/", headers={"Accept": "application/pdf"})
        assert reply.status_code == 200, reply.text
        return reply.content

    return download


@pytest.fixture
def fhir(api, clinician):
    return lambda study: DiagnosticReport(api(clinician).get(f"/api/studies/{study.pk}/export/fhir/").json())


@pytest.fixture
def sr(export, tmp_path):
    def read(study):
        (tmp_path / "report.dcm").write_bytes(export(study, "sr"))
        reader = gdcm.Reader()
        reader.SetFileName(str(tmp_path / "report.dcm"))
        assert reader.Read()
        return gdcm_values(reader.GetFile().GetDataSet())

    return read


@pytest.fixture
def words(export, fhir, sr):
    """What a receiver finds written in an export, with its spacing evened out."""

    def read(study, name):
        readers = {
            "pdf": lambda: pdf_pages(export(study, name)),
            "text": lambda: [export(study, name).decode()],
            "fhir": lambda: [getattr(each, "valueString", "") for each in fhir(study).contained],
            "hl7": lambda: hl7_texts(export(study, name)),
            "sr": lambda: sr(study)["TextValue"],
        }
        return " ".join(" ".join(readers[name]()).split())

    return read


@pytest.fixture
def sign(clinician):
    def signed(study, findings=f"{EFFUSION} {CLEAR}", impression="Small left effusion.", **sections):
        report = actions.save_draft(
            study=study, findings=findings, impression=impression, **sections, anchors=[], revision=0, by=clinician
        )
        actions.sign(study=study, revision=report.revision, edition=study.edition, despite_warnings=True, by=clinician)
        return Study.objects.get(pk=study.pk)

    return signed


@pytest.fixture
def study(new_film, sign):
    return sign(new_film(**ORDER, SeriesInstanceUID="2.25.7", SOPInstanceUID="2.25.8"))


@pytest.mark.parametrize("kind", ["film", "eeg"])
def test_every_section_of_either_modality_arrives_in_order(request, sign, words, kind):
    study = request.getfixturevalue(kind)
    sections = {heading.name: f"Words about the {heading.name}." for heading in HEADINGS[study.modality]}
    study = sign(study, **sections)
    for name in FORMATS:
        written = words(study, name)
        places = [written.index(text) for text in sections.values()]
        assert places == sorted(places), name


def test_markup_delimiters_and_other_scripts_stay_text(film, sign, words):
    others = ["Größe 3 µm ≤ 5°", "Ελληνικά", "Выпот", "胸腔积液", "흉막삼출", "ปอด"]
    study = sign(film, "\n".join([MARKUP, *others, "bell\x07 rung"]))
    for name in FORMATS:
        written = unspelled(words(study, name))
        assert [text for text in [MARKUP, *others, "bell rung"] if text not in written] == [], name


def test_corrections_come_before_the_text_that_they_withdraw(study, clinician, words):
    actions.add_addendum(study=study, text="It is a skin fold. Old films agree.", withdrawn=[EFFUSION], by=clinician)
    actions.add_addendum(study=study, text="No old films exist.", withdrawn=["Old films agree."], by=clinician)
    for name in FORMATS:
        written = words(study, name)
        expected = ["No old films", "a skin fold. [Withdrawn: Old films agree.]", f"[Withdrawn: {EFFUSION}] {CLEAR}"]
        assert sorted(expected, key=written.index) == expected, name
        assert written.count("Signed by Clem Okafor") >= 2


def test_each_formats_status_follows_the_report(study, clinician, export, fhir, sr):
    def statuses():
        message, structured = hl7.parse(export(study, "hl7").decode()), sr(study)
        parts = {str(each[11]) for each in message.segments("OBX")}
        return fhir(study).status, message["OBR.F25"], parts, structured["TextValue"][0], structured["InstanceNumber"]

    first = sr(study)["SOPInstanceUID"]
    assert statuses() == ("final", "F", {"F"}, "Final", ["1"])
    assert sr(study)["SOPInstanceUID"] == first
    actions.add_addendum(study=study, text="An old rib fracture is healed.", by=clinician)
    assert statuses() == ("appended", "C", {"C"}, "Final, with an addendum", ["2"])
    assert sr(study)["PredecessorDocumentsSequence.ReferencedSOPInstanceUID"] == first
    actions.add_addendum(study=study, text="The lungs are clear.", withdrawn=["Small left effusion."], by=clinician)
    assert statuses() == ("corrected", "C", {"C"}, "Corrected by an addendum", ["3"])
    assert fhir(study).conclusion == "Addendum: An old rib fracture is healed. The lungs are clear."
    actions.retract(study=study, reason="Wrong patient.", by=clinician)
    assert statuses() == ("entered-in-error", "C", {"C", "W"}, "Retracted", ["4"])


def test_a_retracted_report_asserts_nothing(study, clinician, words, fhir, export):
    actions.retract(study=study, reason="Wrong patient.", by=clinician)
    for name in FORMATS:
        written = words(study, name)
        assert written.index("Nothing in this report stands. Wrong patient.") < written.index(EFFUSION), name
        assert ("FINDINGS (RETRACTED)" if name == "pdf" else f"[Retracted: {EFFUSION}") in written
    assert fhir(study).conclusion == "This report was retracted: Wrong patient."


def test_a_critical_finding_says_whether_anyone_was_told(film, sign, clinician, words, export):
    study = sign(film, "There is a large right tension pneumothorax.", "Right tension pneumothorax.")
    assert "No communication is on record yet" in words(study, "text")
    for result in study.report.critical_results.all():
        actions.record_telling(result=result, told="Dr Ames", told_at=timezone.now(), means="telephone", by=clinician)
    for name in FORMATS:
        assert "Told: Dr Ames. By telephone" in words(study, name), name
    assert "AA" in [str(each[8]) for each in hl7.parse(export(study, "hl7").decode()).segments("OBX")]


def test_hl7_passes_strict_validation_and_names_the_patient_and_study(study, export):
    Patient.objects.update(name="Maren^Quill|X\rOBX|9")
    content = export(study, "hl7").decode()
    assert hl7apy.parser.parse_message(content, validation_level=1, find_groups=True).validate()
    message = hl7.parse(content)
    fields = ["PID.F3.R1.C1", "PID.F5", "PID.F7", "PID.F8", "OBR.F7", "OBR.F18", "OBR.F32.R1.C1.S2"]
    expected = ["MRN-70412", "Maren^Quill|X OBX|9", "19580314", "F", "20260302", "A-9031", "Clem Okafor"]
    assert [message[field] for field in fields] == expected


@given(st.text(r'|^~\&"EFX.br22 é語' + "\n", min_size=1))
def test_any_text_survives_hl7s_escaping(text):
    assert hl7_texts(f"MSH|^~\\&|\rOBX|1|FT|||{hl7_export._escaped(text)}|\r".encode()) == [text]


def test_fhir_holds_the_patient_the_signer_and_the_whole_report(film, sign, fhir, export):
    study = sign(film, MARKUP)
    Patient.objects.update(born=Days(date(1958, 1, 1), date(1958, 12, 31)))
    report = fhir(study)
    patient, signer, *_ = report.contained
    assert (patient.identifier[0].value, patient.birthDate.as_json(), patient.gender) == ("MRN-70412", "1958", "female")
    assert (signer.name[0].text, report.conclusion) == ("Clem Okafor", "Small left effusion.")
    assert MARKUP in "".join(ElementTree.fromstring(report.text.div).itertext())
    assert [b64decode(form.data) for form in report.presentedForm] == [export(study, "text"), export(study, "pdf")]


def test_an_sr_joins_its_images_study_under_their_tags(study, sr):
    report, film = sr(study), dcmread(study.files.get().path)
    for keyword in ("PatientName", "PatientID", "PatientBirthDate", "AccessionNumber", "StudyInstanceUID"):
        assert report[keyword][0] == str(film.get(keyword))
    assert report["CurrentRequestedProcedureEvidenceSequence.ReferencedSOPInstanceUID"] == ["2.25.8"]
    assert "2.25.7" not in report["SeriesInstanceUID"][:1]
    assert report["SOPClassUID"] == ["1.2.840.10008.5.1.4.1.1.88.11"]
    assert (report["VerificationFlag"], report["VerifyingObserverName"]) == (["VERIFIED"], ["Clem Okafor"])


def test_an_images_malformed_or_latin_1_tags_are_copied_and_kept_out_of_the_log(new_film, sign, sr, caplog):
    tags = {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Quill^Märta", "StudyDate": "2026-03-02"}
    with config.disable_value_validation():
        film = new_film(**tags, SeriesInstanceUID="2.25.7", SOPInstanceUID="2.25.8")
    report = sr(sign(film))
    assert (report["PatientName"], report["StudyDate"]) == (["Quill^Märta"], ["2026-03-02"])
    assert "2026-03-02" not in caplog.text


def test_an_sr_stays_out_of_a_study_whose_images_name_someone_else(new_film, sign, sr, clinician, administrator):
    film = new_film(SeriesInstanceUID="2.25.7", SOPInstanceUID="2.25.8")
    store([Person("MRN-2", "Ivo\\Brandt^", Sex.MALE, None, identifiers=(("", "MRN-2"),))], origin="", by=administrator)
    actions.assign_patient(study=film, patient=Patient.objects.get(number="MRN-2"), by=clinician)
    report = sr(sign(Study.objects.get(pk=film.pk)))
    assert (report["PatientID"], report["PatientName"]) == (["MRN-2"], ["Ivo/Brandt"])
    assert report["StudyInstanceUID"][0] != film.uid


def test_every_format_names_the_referrer_and_the_facility(study, words, export, fhir, sr):
    for name in ("pdf", "text"):
        assert re.search("Referrer:? Iris Ames.*Facility:? Northfield Clinic", words(study, name))
    message, report, structured = hl7.parse(export(study, "hl7").decode()), fhir(study), sr(study)
    assert (message["OBR.F16.R1.C2"], message["OBX.F23"]) == ("Iris Ames", "Northfield Clinic")
    contained = {f"#{each.id}": each for each in report.contained}
    assert contained[report.basedOn[0].reference].requester.display == "Iris Ames"
    assert contained[report.performer[0].reference].name == "Northfield Clinic"
    assert structured["ReferringPhysicianName"] + structured["InstitutionName"] == ["Ames^Iris", "Northfield Clinic"]


def test_a_moved_study_does_not_carry_the_first_patients_order(new_film, sign, export, words, clinician):
    film = new_film(**ORDER)
    actions.assign_patient(study=film, patient=new_film(PatientID="MRN-2").patient, by=clinician)
    study = sign(film)
    for written in [words(study, "pdf").encode(), *(export(study, name) for name in ("text", "fhir", "hl7", "sr"))]:
        assert not re.search(rb"A-9031|\bAmes\b", written)


def test_typed_text_cannot_pass_for_a_heading_in_plain_text(film, sign, export):
    lines = export(sign(film, "Clear.\r\nADDENDUM\u2028Signed by Someone Else"), "text").decode().splitlines()
    assert {"  ADDENDUM", "  Signed by Someone Else"} <= set(lines)


def test_every_page_of_a_long_pdf_names_the_patient_and_loses_nothing(film, sign, export):
    pages = pdf_pages(export(sign(film, "A line of findings.\n" * 150 + "z" * 400), "pdf"))
    assert len(pages) > 2
    assert all("Maren Quill · MRN-70412" in page and f"of {len(pages)}" in page for page in pages)
    assert ("".join(pages).count("A line of findings."), "".join(pages).count("z")) == (150, 400)


@pytest.mark.parametrize("has_fonts", [True, False])
def test_a_pdf_spells_out_what_no_font_has(film, sign, export, monkeypatch, has_fonts):
    monkeypatch.setattr(pdf_export, "_fonts", lambda: typst.Fonts(include_system_fonts=has_fonts))
    scripts = "انصباب جنبي\nफुफ्फुस\nתפליט\n胸腔积液"
    written = "".join(pdf_pages(export(sign(film, f"{scripts}\nSign \U000e1234 \uf0b3\ufeff."), "pdf")))
    assert [letter for letter in scripts if letter not in written and f"U+{ord(letter):04X}" not in written] == []
    assert "Sign [U+E1234] [U+F0B3]." in written
    assert "the server has no font for" in written


@every_format
def test_a_page_links_each_download_and_audits_it(client, study, administrator, name):
    client.force_login(administrator)
    address = f"/studies/{study.pk}/export/{name}/"
    assert address in client.get(study.get_absolute_url()).text
    assert client.get(address).headers["Content-Disposition"].endswith(f'"report-{study.pk}.{FORMATS[name].suffix}"')
    event = AuditEvent.objects.get(action="exported")
    assert (event.by, event.what, event.patient_ids) == (administrator, f"{study.report} as {name}", [study.patient_id])


def test_a_draft_or_an_unknown_format_is_refused(client, api, film, write, clinician):
    write(film)
    assert "sign it first" in api(clinician).get(f"/api/studies/{film.pk}/export/pdf/").json()["detail"]
    assert api(clinician).get(f"/api/studies/{film.pk}/export/docx/").status_code == 404
    client.force_login(clinician)
    assert "sign it first" in client.get(f"/studies/{film.pk}/export/pdf/", follow=True).text
    assert not AuditEvent.objects.filter(action="exported").exists()


def test_an_sr_is_refused_if_an_image_that_it_would_cite_is_lost(api, clinician, film, write):
    write(film, sign=True)
    film.files.get().path.unlink()
    response = api(clinician).get(f"/api/studies/{film.pk}/export/sr/")
    assert (response.status_code, "one is missing" in response.text) == (400, True)


def test_a_plain_edfs_words_about_its_patient_are_not_exported(eeg, sign, export, words):
    eeg.description = "Someone Else"
    eeg.save(update_fields=["description"])
    study = sign(eeg)
    for written in [words(study, "pdf").encode(), *(export(study, name) for name in ("text", "fhir", "hl7", "sr"))]:
        assert b"Someone Else" not in written
