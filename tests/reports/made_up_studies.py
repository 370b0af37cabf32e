"""Small study files for tests."""

from datetime import date, datetime

import numpy as np
from pydicom import Dataset
from pydicom.uid import ComputedRadiographyImageStorage, ExplicitVRLittleEndian, generate_uid

from ml.eeg.simulation import simulate_recording
from ml.records import Sex
from ml.study_files import Header

ROWS, COLUMNS = 40, 32
MAREN = {"PatientID": "MRN-70412", "PatientName": "Quill^Maren", "PatientBirthDate": "19580314", "PatientSex": "F"}


def write_film(path, **tags):
    """A ramp from black to white, of Maren Quill unless `tags` say otherwise."""
    film = Dataset()
    film.set_pixel_data(np.linspace(0, 4095, ROWS * COLUMNS).astype("u2").reshape(ROWS, COLUMNS), "MONOCHROME2", 12)
    film.file_meta.TransferSyntaxUID, film.SOPClassUID = ExplicitVRLittleEndian, ComputedRadiographyImageStorage
    film.update({"Modality": "CR", "ViewPosition": "PA", "StudyDate": "20260302", "StudyInstanceUID": generate_uid()})
    film.update({"WindowCenter": 2048, "WindowWidth": 4096} | MAREN | tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    film.save_as(path, enforce_file_format=True)
    return path


def write_eeg(path, *findings, seconds=30):
    header = Header("MRN-55190", "", "Tobias Wrenfield", Sex.MALE, date(1949, 11, 2), datetime(2026, 3, 2, 9))
    simulate_recording(path, seed=1, findings=findings, header=header, seconds=seconds)
    return path
