"""Writes an invented EEG. No real recording goes into it."""

from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from unicodedata import normalize

import numpy as np
from edfio import Edf, EdfAnnotation, EdfSignal, Patient, Recording

from ml.eeg.montages import ELECTRODES
from ml.eeg.waveforms import EVENTS, Waveforms
from ml.errors import BadInput
from ml.records import Sex
from ml.study_files import Header

RATE_HZ = 200
RANGE_MICROVOLTS = (-3200, 3200)


def simulate_recording(
    path: Path, *, seed: int, findings: Collection[str] = (), header: Header | None = None, seconds: int = 120
) -> None:
    """An EDF+ file of 19 electrodes and an ECG. `findings` are anchor names; with none, it is a normal waking EEG."""
    if unknown := set(findings) - {*EVENTS, "Normality"}:
        raise BadInput(f"{', '.join(sorted(unknown))} cannot be simulated; choose from {', '.join(EVENTS)}.")
    waves, asleep = Waveforms(np.random.default_rng(seed), seconds, RATE_HZ), "Sleep" in findings
    events = {*findings, "Spindles", "Vertex Waves"} if asleep else findings
    scalp, alert = waves.background(), (waves.times < seconds / 2) | ("Drowsiness" not in findings)
    for name, event in EVENTS.items():
        if name in events:
            scalp += event(waves) * (~alert if name == "Drowsiness" else 1)
    if not asleep:
        hz = waves.random.uniform(6, 7) if "Generalized Slowing" in findings else waves.random.uniform(9.2, 11)
        scalp += (waves.posterior_rhythm(hz) + waves.blinks()) * alert

    traces = {f"EEG {name}-Ref": trace for name, trace in zip(ELECTRODES, scalp, strict=True)}
    header = header or Header()
    taken = header.taken or datetime(2000, 1, 1)
    Edf(
        [
            EdfSignal(trace, RATE_HZ, label=label, physical_dimension="uV", physical_range=RANGE_MICROVOLTS)
            for label, trace in (traces | {"ECG": waves.heartbeat()}).items()
        ],
        patient=Patient(
            code=_subfield(header.patient_id),
            sex="F" if header.sex == Sex.FEMALE else "M" if header.sex == Sex.MALE else "X",
            birthdate=header.born,
            name=_subfield(header.name),
        ),
        recording=Recording(startdate=header.taken and taken.date(), equipment_code="Simulated"),
        starttime=taken.time().replace(microsecond=0),
        annotations=[EdfAnnotation(0, None, "Simulated recording")],
    ).write(path)


def _subfield(text: str) -> str:
    """EDF headers are ASCII, with no space inside a subfield."""
    return normalize("NFKD", text).encode("ascii", "ignore").decode().replace(" ", "_") or "X"
