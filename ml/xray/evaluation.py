"""Checks the X-ray anchors against Open-i's codes, and the heat overlay against NIH's boxes."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ml.auroc import auroc
from ml.datasets import open_i_rows
from ml.figures import Cell, Setup, Table
from ml.studies import Analysis
from ml.xray.analysis import NORMAL, analyse_films, trained_network
from ml.xray.corpus import NIH_ANCHORS
from ml.xray.network import CELLS_A_SIDE
from ml.xray.reading import read_film

PROBABILITY_EDGES = (0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 1)
FILMS_IN_FLOATS = 60
BOX_SIDE_PIXELS, BOXES_OF_A_FINDING, HEAT_SIDE = 1024, 50, 64


def films(setup: Setup) -> Iterator[Table]:
    """A refused film ranks lowest."""
    folder, split = setup.data / "xray" / "open-i", setup.split or "test"
    reports = open_i_rows(folder, split)[: setup.limit]
    laterals = [folder / image for report in reports for image in report["images"] if "lateral" in image]
    reports = [report for report in reports if report["images"] and "frontal" in report["images"][0]]
    paths = [folder / report["images"][0] for report in reports]
    analyses, names = _analysed(paths), trained_network()[1]["assessed"]
    present = np.array([[name in report["anchors"] for report in reports] for name in names])
    chances, findings = _chances(analyses, names), np.array(names) != NORMAL

    rows: list[list[Cell]] = []
    for name, cases, chance in zip(names, present, chances, strict=True):
        offered = cases[[name in analysis.suggested for analysis in analyses]]
        figures = [round(chance.sum()), auroc(cases, chance), np.mean((chance - cases) ** 2), cases.var()]
        rows.append([name, int(cases.sum()), *figures, len(offered), int(offered.sum())])
    mean = np.mean([auroc(cases, chance) for cases, chance in zip(present[findings], chances[findings], strict=True)])
    header = ["Anchor", "Cases", "Expected", "AUROC", "Brier", "Brier of the base rate", "Proposed", "Rightly"]
    yield Table(f"Films, {split}", header, [*rows, ["Mean of the findings", None, None, float(mean), *[None] * 4]])
    yield _calibration(present[findings].ravel(), chances[findings].ravel())
    views = {"Frontal": analyses, "Lateral": _analysed(laterals)}
    refused: list[list[Cell]] = [[view, len(each), sum(not a.embedding for a in each)] for view, each in views.items()]
    yield Table("Films given no predictions", ["View", "Films", "Refused"], refused)
    yield _agreement(analyses[:FILMS_IN_FLOATS], _analysed(paths[:FILMS_IN_FLOATS], exact=True), names)


def heat(setup: Setup) -> Iterator[Table]:
    """On odd-numbered patients: the even ones chose how heat is drawn."""
    folder, rows = setup.data / "xray" / "nih", list[list[Cell]]()
    with (folder / "boxes_1024px.csv").open(newline="") as file:
        boxes = [row for row in list(csv.reader(file))[1:] if int(row[0].partition("_")[0]) % 2]
    for label in ("Cardiomegaly", "Infiltrate", "Atelectasis", "Effusion"):
        anchor, chosen = NIH_ANCHORS[label][0], [box for box in boxes if box[1] == label]
        chosen = chosen[: setup.limit or BOXES_OF_A_FINDING]
        analyses = _analysed((folder / "images" / box[0]).with_suffix(".jpg") for box in chosen)
        kept = [(a.heat[anchor], box[2:6]) for a, box in zip(analyses, chosen, strict=True) if anchor in a.heat]
        peaks = np.array([_peak(grid) for grid, _ in kept])
        corner, size = np.split(np.array([box for _, box in kept], float) / BOX_SIDE_PIXELS, 2, axis=1)
        # Each film's peak against every film's box: off the diagonal, only knowing where findings tend to lie helps.
        hits = ((peaks[:, None] >= corner) & (peaks[:, None] <= corner + size)).all(axis=2)
        others = hits[~np.eye(len(hits), dtype=bool)].mean()
        rows.append([anchor, len(kept), hits.diagonal().mean(), others, size.prod(axis=1).mean()])
    yield Table("Heat", ["Anchor", "Boxes", "Hottest point in the box", "Another film's", "A random point"], rows)


def _analysed(paths: Iterable[Path], *, exact: bool = False) -> list[Analysis]:
    return analyse_films(map(read_film, paths), exact=exact)


def _chances(analyses: Sequence[Analysis], names: Sequence[str]) -> NDArray:
    return np.array([[analysis.anchors[name] or 0 for analysis in analyses] for name in names])


def _calibration(present: NDArray, chances: NDArray) -> Table:
    bins = np.digitize(chances, PROBABILITY_EDGES[1:-1])
    rows: list[list[Cell]] = [
        [
            f"{PROBABILITY_EDGES[n]:g} to {PROBABILITY_EDGES[n + 1]:g}",
            int(inside.sum()),
            chances[inside].mean(),
            present[inside].mean(),
        ]
        for n in np.unique(bins)
        for inside in [bins == n]
    ]
    return Table("Calibration, all findings together", ["Probability", "Predictions", "Their mean", "Present"], rows)


def _agreement(usual: Sequence[Analysis], exact: Sequence[Analysis], names: Sequence[str]) -> Table:
    gaps = abs(_chances(usual, names) - _chances(exact, names))
    same = sum(set(one.suggested) == set(other.suggested) for one, other in zip(usual, exact, strict=True))
    header = ["Films", "Mean difference in probability", "Largest", "Same proposals"]
    return Table("Integers against floats", header, [[len(usual), gaps.mean(), gaps.max(), same]])


def _peak(grid: Sequence[int]) -> tuple[float, float]:
    """Across and down, as shares of the picture, once smoothed."""
    cells = Image.fromarray(np.reshape(grid, (CELLS_A_SIDE, -1)).astype(np.float32))
    smooth = np.asarray(cells.resize((HEAT_SIDE, HEAT_SIDE), Image.Resampling.BICUBIC))
    down, across = divmod(int(smooth.argmax()), HEAT_SIDE)
    return (across + 0.5) / HEAT_SIDE, (down + 0.5) / HEAT_SIDE
