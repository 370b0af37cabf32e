"""Sleep against wake, and spindles, beside yasa's defaults on the same DREAMS excerpts.

python -m benchmarks.sleep_against_yasa DATA PYTHON

PYTHON is the interpreter of another environment, which has yasa: it is no dependency of ours.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from ml.datasets import unpacked_eegs
from ml.eeg.evaluation import EXCERPTS, WAKE, detect_sleep, dreams, spindle_figures
from ml.eeg.sleep import State
from ml.figures import Table

# yasa's staging needs 80 Hz or more, and one excerpt has 50.
YASA = """
import json, sys, mne, yasa
results = []
for path in sys.argv[1:]:
    raw = mne.io.read_raw_edf(path, preload=True, verbose="error").resample(100)
    chances = yasa.SleepStaging(raw, eeg_name=raw.ch_names[0]).predict().proba
    spindles = yasa.spindles_detect(raw)
    marks = spindles.summary()[["Start", "End"]].values.tolist() if spindles else []
    results.append([(chances.idxmax(axis=1) == "WAKE").tolist(), marks])
print(json.dumps(results))
"""


def main(data: str, python: str) -> None:
    with unpacked_eegs(Path(data), "dreams") as folder:
        excerpts = dreams(Path(data), folder)
        run = subprocess.run(
            [python, "-c", YASA, *(e.path for e in excerpts.values())], check=True, stdout=subprocess.PIPE
        )
        theirs = [
            (np.array(awake), np.reshape(marks, (-1, 2))) for awake, marks in json.loads(run.stdout.splitlines()[-1])
        ]
        ours = [(states == State.AWAKE, marks) for states, marks in map(detect_sleep, excerpts.values())]
    rows = []
    for name, numbers in EXCERPTS.items():
        chosen = [excerpts[number] for number in numbers]
        truth = np.concatenate([excerpt.stages == WAKE for excerpt in chosen])
        for method, results in (("Ours", ours), ("yasa", theirs)):
            awake, marks = zip(*(results[list(excerpts).index(number)] for number in numbers), strict=True)
            right = np.concatenate(awake) == truth
            shares = right.mean(), right[truth].mean(), right[~truth].mean()
            rows.append([name, method, *shares, spindle_figures(chosen, marks)[2]])
    print(Table("DREAMS", ["Excerpts", "Method", "Sleep or wake right", "Of wake", "Of sleep", "Spindle F1"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
