"""Reads public data sets, and says which of their items train nothing."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HELD_OUT = 5  # One in this many.


def records_in(path: Path) -> Iterator[dict[str, Any]]:
    """Of a compressed JSON Lines file."""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        yield from map(json.loads, file)


def is_held_out(name: str) -> bool:
    """Decided by an id alone, so that training and every evaluation agree."""
    return zlib.crc32(name.encode()) % HELD_OUT == 0
