"""An EEG's embedding, and its anchors, each scored from something visible in the waveform."""

from datetime import timedelta
from pathlib import Path

import torch
from numpy.typing import NDArray
from scipy.special import expit

from ml.eeg.edf import Recording, read_recording
from ml.eeg.epochs import MIN_SECONDS
from ml.eeg.measuring import Measured, measure
from ml.eeg.montages import nearest_average
from ml.eeg.network import trained_encoder
from ml.eeg.spindles import most_in_a_run
from ml.runtime import device
from ml.studies import ANCHORS, Analysis, Modality
from ml.study_files import Header

MIN_RATE_HZ = 50
SLOWEST_NORMAL_HZ = 8.0
AGE_AT_NORMAL_RHYTHM = timedelta(days=4 * 365)
SPINDLES_THAT_MEAN_SLEEP = 4
NOT_ASSESSED: dict[str, float | None] = dict.fromkeys(ANCHORS[Modality.EEG])


def analyse_recording(path: Path) -> Analysis:
    """Scores run from 0 to 1 and pass 0.5 at a clinical threshold; they are not probabilities.

    Raises `BadInput` if the file cannot be read.
    """
    recording = read_recording(path)
    signals = nearest_average(recording).signals
    if not signals:
        return _unassessed(recording, "No calibrated signal is labelled with a 10-20 electrode.")
    if min(signal.rate_hz for signal in signals) < MIN_RATE_HZ:
        return _unassessed(recording, f"The EEG is sampled below {MIN_RATE_HZ} Hz.")
    if not (measured := measure(recording, _embed)):
        return _unassessed(recording, f"The EEG is flat, or shorter than {MIN_SECONDS} s.")
    return _interpreted(measured, recording)


def _interpreted(measured: Measured, recording: Recording) -> Analysis:
    scores: dict[str, float] = {}
    measurements: dict[str, float] = {}
    remarks = [recording.remark]
    if rhythm := measured.rhythm:
        hz = round(rhythm.hz, 1)
        measurements |= {"posterior_rhythm_hz": hz, "posterior_rhythm_microvolts": round(rhythm.microvolts)}
        if _is_young_child(recording.header):
            remarks.append("Slowing is not assessed under four years of age.")
        else:
            scores["Generalized Slowing"] = float(expit(2 * (SLOWEST_NORMAL_HZ - hz)))
    else:
        remarks.append("No clear posterior rhythm was found, so slowing is not assessed.")

    if measured.spindles_seconds is not None:
        run = most_in_a_run([onset for onset, _ in measured.spindles_seconds])
        scores["Spindles"] = float(expit(run - SPINDLES_THAT_MEAN_SLEEP + 0.5))
        # Spindles prove sleep, but their absence does not prove waking.
        if run >= SPINDLES_THAT_MEAN_SLEEP:
            scores["Sleep"] = scores["Spindles"]
            measurements["spindles"] = len(measured.spindles_seconds)

    # With no candidate the anchor stays unassessed: many seizures are too small or brief for this detector.
    if seizure := measured.seizure:
        scores["Seizure"] = float(expit(seizure.seconds / 20))
        measurements["seizure_candidate_start_seconds"] = round(seizure.start_seconds)
        measurements["seizure_candidate_seconds"] = seizure.seconds
        remarks.append(
            f"Look at {timedelta(seconds=round(seizure.start_seconds))}: {seizure.seconds:g} s of high-voltage "
            "activity may be a seizure, or may be artefact or hyperventilation."
        )
    return Analysis(
        modality=Modality.EEG,
        anchors=NOT_ASSESSED | scores,
        suggested=tuple(name for name in NOT_ASSESSED if scores.get(name, 0) > 0.5),
        embedding=tuple(measured.embedding.tolist()),
        measurements=measurements,
        remark=" ".join(filter(None, remarks)),
    )


def _unassessed(recording: Recording, why: str) -> Analysis:
    return Analysis(Modality.EEG, dict(NOT_ASSESSED), remark=f"{why} Nothing was assessed. {recording.remark}".strip())


def _is_young_child(header: Header) -> bool:
    return bool(header.born and header.taken and header.taken.date() - header.born < AGE_AT_NORMAL_RHYTHM)


@torch.inference_mode()
def _embed(epoch: NDArray) -> NDArray:
    return trained_encoder()(torch.tensor(epoch[None], dtype=torch.float32, device=device()))[0].cpu().numpy()
