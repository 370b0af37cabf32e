"""The Open-i reports, as docs/models.md lays them out."""

from pathlib import Path
from typing import NamedTuple

from ml.clara.reports import PastReport
from ml.datasets import open_i_rows
from ml.errors import BadInput


class OpenIReport(NamedTuple):
    report: PastReport
    film: Path | None  # The frontal one.
    mesh: tuple[str, ...]


def open_i_reports(data: Path, split: str) -> list[OpenIReport]:
    folder = data / "xray" / "open-i"
    reports = [
        OpenIReport(
            PastReport(row["id"], row["findings"], row["impression"], tuple(row["anchors"])),
            next((folder / image for image in row["images"] if "frontal" in image), None),
            tuple(row.get("mesh", ())),
        )
        for row in open_i_rows(folder, split)
        if row["findings"] or row["impression"]
    ]
    if not reports:
        raise BadInput(f"reports.jsonl has no report whose split is {split}; add some.")
    return reports
