"""Checks the X-ray anchors against one split of Open-i, from the image files alone.

python -m benchmarks.xray_anchors DATA [validation|test]
"""

import json
import sys
from pathlib import Path

import numpy as np

from ml.auroc import auroc
from ml.xray.analysis import analyse_films
from ml.xray.network import trained_network
from ml.xray.reading import read_film


def main(data: str, split: str = "validation") -> None:
    folder = Path(data, "xray", "open-i")
    with (folder / "reports.jsonl").open(encoding="utf-8") as lines:
        reports = [report for report in map(json.loads, lines) if report["split"] == split]
    with_film = [report for report in reports if report["images"] and "frontal" in report["images"][0]]
    laterals = [image for report in reports for image in report["images"] if "lateral" in image]
    frontal = analyse_films(read_film(folder / report["images"][0]) for report in with_film)
    lateral = analyse_films(read_film(folder / image) for image in laterals)
    for view, analyses in (("Frontal", frontal), ("Lateral", lateral)):
        print(f"{view} films refused: {sum(not analysis.embedding for analysis in analyses)} of {len(analyses)}")

    print("Anchor | Cases | Sum of probabilities | AUROC | Suggested | Rightly")
    for name in trained_network()[1]["assessed"]:
        present = np.array([name in report["anchors"] for report in with_film])
        chances = np.array([analysis.anchors[name] or 0 for analysis in frontal])
        suggested = np.array([name in analysis.suggested for analysis in frontal])
        figures = (
            f"{chances.sum():.0f} | {auroc(present, chances):.3f} | {suggested.sum()} | {present[suggested].sum()}"
        )
        print(f"{name} | {present.sum()} | {figures}")


if __name__ == "__main__":
    main(*sys.argv[1:])
