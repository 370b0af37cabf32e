"""How often the checks before signing warn of Open-i reports as they were signed, and with a fault planted.

Run: python -m benchmarks.signing_checks REPORTS.jsonl [--split validation]
The word lists were tuned on `train` only.
"""

import argparse
import json
import re
import time
from collections.abc import Callable
from pathlib import Path

from clinic_app.reports.signing.checks import Kind, concerns
from ml.figures import Cell, Table
from ml.studies import Modality

Sections = dict[str, str]
SIDE = re.compile(r"\b(left|right)\b", re.IGNORECASE)
DENIED = re.compile(r"\bno (?:[a-z ,]{0,50} )?(effusion|pneumothorax|consolidation)", re.IGNORECASE)
ACUTE_ANCHORS = {"Pleural Effusion", "Pneumothorax", "Consolidation", "Pneumonia", "Edema"}


def swap_sides(report: dict) -> Sections | None:
    """Where both sections name one side, the same one."""
    findings, impression = (set(SIDE.findall(report[name].lower())) for name in ("findings", "impression"))
    if len(findings) != 1 or findings != impression:
        return None
    return {"impression": SIDE.sub("left" if findings == {"right"} else "right", report["impression"])}


def conclude_what_was_denied(report: dict) -> Sections | None:
    denied = DENIED.search(report["findings"])
    return {"impression": f"Moderate {denied[1]}."} if denied else None


def conclude_normal(report: dict) -> Sections | None:
    return {"impression": "No acute cardiopulmonary disease."} if ACUTE_ANCHORS & set(report["anchors"]) else None


CASES: dict[str, tuple[Callable[[dict], Sections | None], set[Kind]]] = {
    "As signed": (lambda report: {}, {Kind.SIDE, Kind.CONTRADICTION}),
    "Sides swapped in the impression": (swap_sides, {Kind.SIDE}),
    "The impression asserts what the findings deny": (conclude_what_was_denied, {Kind.CONTRADICTION}),
    "A normal impression on an acute film": (conclude_normal, {Kind.CONTRADICTION}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path)
    parser.add_argument("--split", default="validation")
    options = parser.parse_args()
    every = map(json.loads, options.reports.read_text(encoding="utf-8").splitlines())
    reports = [each for each in every if each["split"] == options.split and each["findings"] and each["impression"]]
    rows: list[list[Cell]] = []
    for name, (change, kinds) in CASES.items():
        texts = [
            {"findings": report["findings"], "impression": report["impression"]} | changed
            for report in reports
            if (changed := change(report)) is not None
        ]
        started = time.process_time()
        warned = sum(any(concern.kind in kinds for concern in concerns(Modality.XRAY, text)) for text in texts)
        rows.append([name, len(texts), warned, 1000 * (time.process_time() - started) / len(texts)])
    print(Table("Checks before signing", ["Reports", "Number", "Warned of", "CPU ms each"], rows))


if __name__ == "__main__":
    main()
