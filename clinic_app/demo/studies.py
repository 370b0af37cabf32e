"""The demo's studies: a public test film under an invented name, and simulated EEGs. The worker takes them in."""

from datetime import date, datetime, time, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings
from django.core.files.base import ContentFile
from django.db.models import Exists, OuterRef, Q, QuerySet

from clinic_app.accounts.models import User
from clinic_app.demo.patient_histories import ISSUER
from clinic_app.patients.models import Fact, Patient
from clinic_app.reports import actions
from ml.records import Kind, Sex, Subject
from ml.study_files import Header

CHEST_FILM = "RG1_UNCR.dcm"  # The only chest in pydicom-data; its other films are this one compressed, and a leg.
YOUNGEST_YEARS = 45
# What each recording shows, and a diagnosis that would explain it.
EEGS = (
    (("Generalized Slowing",), "dementia"),
    ((), "depressive"),
    (("Sleep",), "epilepsy"),
    (("Seizure",), "epilepsy"),
)
UNIDENTIFIED_EEG = ("Focal Slowing", "Epileptiform Discharges")


def fill(*, by: User, today: date) -> None:
    from ml.eeg.simulation import simulate_recording

    adults = Patient.objects.visible_to(by).filter(dead=False, born__lt=str(today.year - YOUNGEST_YEARS))
    with TemporaryDirectory(dir=settings.SCRATCH_DIR) as scratch:
        # The film is a woman's, with masses in both lungs.
        if woman := _first_with("neoplasm of female breast", adults.filter(sex=Sex.FEMALE)):
            _write_film(Path(scratch, "chest.dcm"), _header(woman, today - timedelta(days=1)))
            adults = adults.exclude(pk=woman.pk)
        for number, (findings, diagnosis) in enumerate(EEGS, 1):
            if patient := _first_with(diagnosis, adults):
                path, adults = Path(scratch, f"eeg-{number}.edf"), adults.exclude(pk=patient.pk)
                simulate_recording(path, seed=number, findings=findings, header=_header(patient, today))
        simulate_recording(Path(scratch, "unlabelled.edf"), seed=5, findings=UNIDENTIFIED_EEG, header=Header())
        files = [ContentFile(path.read_bytes(), path.name) for path in sorted(Path(scratch).iterdir())]
    actions.import_studies(files=files, by=by)


def _first_with(diagnosis: str, patients: QuerySet[Patient]) -> Patient | None:
    """Or anyone, since a small demo may have no such patient."""
    named = Q(concept__kind=Kind.CONDITION, concept__name__icontains=diagnosis)
    diagnosed = Fact.objects.filter(named, patient=OuterRef("pk"), subject=Subject.PATIENT)
    return patients.order_by(Exists(diagnosed).desc(), "id").first()


def _header(patient: Patient, day: date) -> Header:
    born, taken = patient.born and patient.born.earliest, datetime.combine(day, time(8))
    return Header(patient.number, ISSUER, patient.name, Sex(patient.sex), born, taken)


def _write_film(path: Path, header: Header) -> None:
    from pydicom import dcmread
    from pydicom.data import get_testdata_file
    from pydicom.uid import generate_uid

    film = dcmread(str(get_testdata_file(CHEST_FILM, download=False)))
    given, _, family = header.name.rpartition(" ")
    film.SpecificCharacterSet = "ISO_IR 192"
    film.PatientName, film.PatientID, film.IssuerOfPatientID = f"{family}^{given}", header.patient_id, header.issuer
    film.PatientBirthDate, film.PatientSex = f"{header.born:%Y%m%d}", header.sex[0].upper()
    film.StudyDate, film.StudyTime = f"{header.taken:%Y%m%d}", f"{header.taken:%H%M%S}"
    film.StudyDescription, film.AccessionNumber = "Chest PA", ""
    film.StudyInstanceUID, film.SeriesInstanceUID, film.SOPInstanceUID = (generate_uid() for _ in range(3))
    film.save_as(path, enforce_file_format=True)
