"""Reads public data sets, and says which of their items train nothing."""

import gzip
import json
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

HELD_OUT = 5  # One in this many.


def records_in(path: Path) -> Iterator[dict[str, Any]]:
    """Of a compressed JSON Lines file."""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        yield from map(json.loads, file)


def open_i_rows(folder: Path, *splits: str) -> list[dict[str, Any]]:
    with (folder / "reports.jsonl").open(encoding="utf-8") as lines:
        return [report for report in map(json.loads, lines) if report["split"] in splits]


@contextmanager
def unpacked_eegs(data: Path, *names: str) -> Iterator[Path]:
    """A temporary folder that holds these sets of recordings."""
    with TemporaryDirectory() as folder:
        for name in names:
            with tarfile.open(data / "eeg" / f"{name}.tar.xz") as packed:
                packed.extractall(folder, filter="data")
        yield Path(folder)


def is_held_out(name: str) -> bool:
    """Decided by an id alone, so that training and every evaluation agree."""
    return zlib.crc32(name.encode()) % HELD_OUT == 0
