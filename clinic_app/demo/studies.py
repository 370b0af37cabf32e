"""The demo's studies: one public test film under invented names, and simulated EEGs. The worker takes them in."""

from datetime import date, datetime, time, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings
from django.core.files.base import ContentFile

from clinic_app.accounts.models import User
from clinic_app.demo.patient_histories import ISSUER
from clinic_app.patients.models import Patient
from clinic_app.reports import actions
from ml.records import Sex
from ml.study_files import Header

CHEST_FILM = "RG1_UNCR.dcm"  # The only chest in pydicom-data; its other films are this one compressed, and a leg.
FILM_COUNT = 2  # So that a sentence signed on one can be seen offered on the other.
EEG_FINDINGS = (("Generalized Slowing",), (), ("Sleep",), ("Seizure",), ("Focal Slowing", "Epileptiform Discharges"))
YOUNGEST_YEARS = 45


def fill(*, by: User, today: date) -> None:
    from ml.eeg.simulation import simulate_recording

    adults = Patient.objects.visible_to(by).filter(dead=False, born__lt=str(today.year - YOUNGEST_YEARS))
    women = list(adults.filter(sex=Sex.FEMALE).order_by("id")[:FILM_COUNT])  # The film is a woman's.
    patients = [*women, *adults.exclude(pk__in=[woman.pk for woman in women]).order_by("id")[: len(EEG_FINDINGS) - 1]]
    headers = [_header(patient, today - timedelta(days=number % 2)) for number, patient in enumerate(patients)]
    with TemporaryDirectory(dir=settings.SCRATCH_DIR) as scratch:
        for number, header in enumerate(headers[: len(women)], 1):
            _write_film(Path(scratch, f"chest-{number}.dcm"), header)
        # The last has an empty header, to show an unidentified study.
        eeg_headers = [*headers[len(women) :], Header()]
        for number, (findings, header) in enumerate(zip(EEG_FINDINGS, eeg_headers, strict=False), 1):
            simulate_recording(Path(scratch, f"eeg-{number}.edf"), seed=number, findings=findings, header=header)
        files = [ContentFile(path.read_bytes(), path.name) for path in sorted(Path(scratch).iterdir())]
    actions.import_studies(files=files, by=by)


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
