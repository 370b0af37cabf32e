from datetime import timedelta

import pytest
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from clinic_app.accounts.models import User
from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.reports import actions
from clinic_app.reports.models import Report, Study
from ml.errors import BadInput
from tests.reports.made_up_studies import write_eeg


def test_a_save_from_an_older_revision_overwrites_nothing(film, write, clinician):
    write(film, "From the first tab.")
    with pytest.raises(actions.Conflict) as conflict:
        actions.save_draft(study=film, findings="From the second.", impression="", anchors=[], revision=0, by=clinician)
    assert conflict.value.report.findings == Report.objects.get().findings == "From the first tab."


def test_signing_records_who_and_when_and_ends_editing(film, write, clinician):
    report = write(film, sign=True)
    assert (report.signed_by, report.signed_at.date()) == (clinician, timezone.now().date())
    assert AuditEvent.objects.filter(action="signed", by=clinician, patient_ids=[film.patient_id]).exists()
    with pytest.raises(actions.Conflict, match="has been signed"):
        write(film, "An afterthought.")


def test_nobody_signs_text_they_have_not_seen(film, write, clinician):
    seen = write(film).revision
    write(film, "A colleague's wording.")
    with pytest.raises(actions.Conflict, match="Another version"):
        actions.sign(study=film, revision=seen, edition=film.edition, by=clinician)


@pytest.mark.parametrize("change", ["view", "patient"])
def test_nobody_signs_for_a_patient_or_view_they_have_not_seen(film, new_film, write, clinician, change):
    revision, edition = write(film).revision, film.edition
    if change == "view":
        new_film(StudyInstanceUID=film.uid, ViewPosition="LL")
    else:
        actions.assign_patient(study=film, patient=new_film(PatientID="MRN-2").patient, by=clinician)
    with pytest.raises(actions.Conflict, match="patient or views changed"):
        actions.sign(study=film, revision=revision, edition=edition, by=clinician)


def test_a_draft_typed_under_one_patient_is_not_saved_under_another(film, new_film, clinician):
    seen = {"revision": 0, "edition": film.edition, "anchors": []}
    actions.assign_patient(study=film, patient=new_film(PatientID="MRN-2").patient, by=clinician)
    with pytest.raises(actions.Conflict, match="patient or views changed"):
        actions.save_draft(study=film, history="Maren has a cough.", **seen, by=clinician)


def test_a_moved_draft_loses_the_first_patients_history_and_warns_its_signer(film, new_film, clinician):
    draft = {"history": "Asthma.", "comparison": "Last May.", "findings": "Clear lungs.", "impression": "Normal."}
    actions.save_draft(study=film, **draft, anchors=[], revision=0, by=clinician)
    actions.assign_patient(study=film, patient=new_film(PatientID="MRN-2", PatientName="O^Kay").patient, by=clinician)
    assert [text for _, text in film.report.sections] == ["Clear lungs.", "Normal."]
    with pytest.raises(actions.NotReady, match="another patient"):
        actions.sign(study=film, revision=1, edition=film.edition, by=clinician)
    report = actions.sign(study=film, revision=1, edition=film.edition, despite_warnings=True, by=clinician)
    assert "Maren Quill" in report.precedent.private
    assert AuditEvent.objects.get(action="signed").what.endswith("despite warnings (moved)")


def test_what_a_save_leaves_out_stays_as_it_was(api, film, clinician):
    url = f"/api/studies/{film.pk}/draft/"
    api(clinician).put(url, {"revision": 0, "findings": "Large heart.", "anchors": ["Cardiomegaly"]}, format="json")
    saved = api(clinician).put(url, {"revision": 1, "impression": "Cardiomegaly."}, format="json").data
    assert (saved["findings"], saved["anchors"]) == ("Large heart.", ["Cardiomegaly"])


def test_a_blank_cannot_be_overruled(film, write):
    with pytest.raises(actions.NotReady, match="A blank is still"):
        write(film, "A nodule of [size].", sign=True)


def test_a_blank_section_cannot_be_signed(film, write):
    with pytest.raises(BadInput, match="both the findings and the impression"):
        write(film, " \n", sign=True)


@pytest.mark.parametrize("change", [{"findings": "Altered."}, {"signed_at": None, "signed_by": None}])
def test_the_database_refuses_to_change_a_signed_report(film, write, change):
    write(film, sign=True)
    with pytest.raises(IntegrityError, match="signed_report_is_frozen"):
        Report.objects.update(**change)


def test_the_database_refuses_to_delete_a_signed_report(film, write):
    write(film, sign=True)
    with pytest.raises(IntegrityError), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("DELETE FROM reports_report")
        connection.check_constraints()


def test_the_database_refuses_a_signature_without_a_signer(film, write):
    write(film)
    with pytest.raises(IntegrityError, match="signature_has_a_time_and_a_signer"):
        Report.objects.update(signed_at=timezone.now())


def test_moving_a_study_is_audited_under_both_patients(film, new_film, clinician):
    before, after = film.patient, new_film(PatientID="MRN-2").patient
    actions.assign_patient(study=film, patient=after, by=clinician)
    event = AuditEvent.objects.first()
    assert (film.patient, event.action, event.patient_ids) == (after, "changed", [before.pk, after.pk])


def test_steady_typing_leaves_one_event_a_minute_for_each_writer_and_patient(
    film, new_film, write, clinician, monkeypatch
):
    colleague = User.objects.create(username="colleague", role=clinician.role)
    before, after = film.patient, new_film(PatientID="MRN-2").patient
    for writer in (clinician, clinician, colleague):
        write(film, by=writer)
    actions.assign_patient(study=film, patient=after, by=clinician)
    write(film)
    write(film)
    later = timezone.now() + timedelta(minutes=1)
    monkeypatch.setattr(AuditEvent._meta.get_field("at"), "get_default", lambda: later)
    write(film)
    events = AuditEvent.objects.filter(what=f"draft of {film}").order_by("id")
    assert [(event.by, *event.patient_ids) for event in events] == [
        (clinician, before.pk),
        (colleague, before.pk),
        (clinician, after.pk),
        (clinician, after.pk),
    ]


def test_a_signed_study_can_be_given_its_first_patient_but_no_other(film, new_film, write, clinician):
    write(anonymous := new_film(PatientID="", PatientName=""), sign=True)
    actions.assign_patient(study=anonymous, patient=film.patient, by=clinician)
    assert (anonymous.patient, anonymous.doubt) == (film.patient, "")
    assert "Maren Quill" in anonymous.report.precedent.private
    with pytest.raises(BadInput, match="cannot be moved"):
        actions.assign_patient(study=anonymous, patient=new_film(PatientID="MRN-2").patient, by=clinician)


def test_a_signed_report_becomes_cited_facts_once_its_patient_is_known(film, new_film, write, clinician, work):
    sentence = "There is a moderate left pleural effusion."
    write(film, "A draft is no evidence of pneumonia.")
    write(anonymous := new_film(PatientID=""), sentence, sign=True)
    work()
    assert not film.patient.facts.exists()
    actions.assign_patient(study=anonymous, patient=film.patient, by=clinician)
    work()
    effusion = film.patient.facts.current().get(concept__kind="condition", concept__name__icontains="effusion")
    assert (effusion.quote, effusion.recorded.earliest) == (sentence, anonymous.performed_on)


def test_a_name_in_a_plain_edfs_free_text_is_kept_out_of_suggestions(upload, write, tmp_path):
    edf = write_eeg(tmp_path / "plain.edf")
    with edf.open("r+b") as file:
        file.seek(8)
        file.write(b"ottoline marsh".ljust(80))
    upload(edf)
    report = write(Study.objects.get(), "The patient, ottoline, is awake.", sign=True)
    assert "ottoline marsh" in report.precedent.private
