"""An EEG's embedding, and its anchors, each scored from something visible in the waveform."""

import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ml.eeg.epochs import MIN_SECONDS
from ml.eeg.findings import ABNORMAL, Findings
from ml.eeg.measuring import measure
from ml.eeg.reading import read_recording
from ml.eeg.recording import Recording
from ml.eeg.refits import NAMES, site_scores
from ml.eeg.whole_head import nearest_average
from ml.studies import Analysis, Modality

MIN_RATE_HZ = 50
# No real labels have borne these detectors out, so what they find is shown but never proposed.
CANDIDATES_ONLY = ("Focal Slowing", "Epileptiform Discharges", "Drowsiness", "Vertex Waves")
PROCEDURES = {
    "photic stimulation": re.compile(r"\b(photic|photo.?stim\w*|ips)\b", re.IGNORECASE),
    "hyperventilation": re.compile(r"\b(hyperventilation|hvt?)\b", re.IGNORECASE),
}
NOT_DONE = re.compile(r"\b(no|not|omitted|skipped|refused|declined|deferred|unable|contraindicated)\b", re.IGNORECASE)


def analyse_recording(path: Path) -> Analysis:
    """Raises `BadInput` if the file cannot be read."""
    with TemporaryDirectory() as scratch:
        return analyse(read_recording(path, Path(scratch, "copy")))


def analyse(recording: Recording, *, with_site: bool = True) -> Analysis:
    """Scores run from 0 to 1 and pass 0.5 at a clinical threshold; they are not probabilities.

    `with_site` lets the classifiers that a site has fitted, if any, replace the scores of their anchors.
    """
    recorded_seconds = recording.seconds - sum(end - start for start, end in recording.gaps)
    notes = [note.text for note in recording.annotations if not NOT_DONE.search(note.text)]
    bare = Analysis(
        modality=Modality.EEG,
        anchors=dict.fromkeys(NAMES),
        measurements={"recording_minutes": round(recorded_seconds / 60, 1)},
        procedures=tuple(name for name, pattern in PROCEDURES.items() if any(map(pattern.search, notes))),
        remark=recording.remark,
    )
    if not (signals := nearest_average(recording).signals):
        return bare.unassessed("No calibrated signal is labelled with a 10-20 electrode.")
    if min(signal.rate_hz for signal in signals) < MIN_RATE_HZ:
        return bare.unassessed(f"The EEG is sampled below {MIN_RATE_HZ} Hz.")
    if not (measured := measure(recording)):
        return bare.unassessed(f"The EEG is flat, or shorter than {MIN_SECONDS} s.")

    born, taken = recording.header.born, recording.header.taken
    findings = Findings(measured, (taken.date() - born).days / 365.25 if born and taken else None)
    embedding = tuple(measured.embedding.tolist())
    learnt = site_scores(findings.scores, embedding) if with_site else {}
    scores = findings.scores | learnt
    found = [name for name in NAMES if max(scores.get(name, 0), findings.scores.get(name, 0)) > 0.5]
    if not set(ABNORMAL).isdisjoint(found) or not findings.may_be_normal:
        found = [name for name in found if name != "Normality"]
    # What a detector found stays on show even where the site's classifier doubts it.
    proposed = [name for name in found if scores[name] > 0.5 and (name in learnt or name not in CANDIDATES_ONLY)]
    return replace(
        bare,
        anchors={name: scores.get(name) for name in NAMES},
        suggested=tuple(proposed),
        candidates=tuple(name for name in found if name not in proposed),
        embedding=embedding,
        measurements={**bare.measurements, "electrodes": len(measured.electrodes), **findings.numbers},
        words=findings.words,
        events=tuple(sorted(findings.events, key=lambda event: event.start_seconds)),
        spectrogram=measured.spectrogram,
        remark=" ".join(filter(None, [recording.remark, *findings.remarks])),
    )
