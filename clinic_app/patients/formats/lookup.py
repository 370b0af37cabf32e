"""What records refer to, such as their visits, of which a large export has millions."""

import pickle
import sqlite3
from typing import Any


class Lookup(dict[str, Any]):
    """Keeps `most_in_memory` entries in memory, and the rest in a nameless temporary file.

    Write with `put` and read with `[]`, which gives None for an unknown key.
    """

    def __init__(self, most_in_memory: int) -> None:
        self._most_in_memory = most_in_memory
        self._file: sqlite3.Connection | None = None
        self._unsaved: list[str] = []

    def put(self, key: str, value: Any) -> None:
        self._unsaved.append(key)
        self._hold(key, value)

    def __missing__(self, key: str) -> Any:
        row = self._file and self._file.execute("SELECT value FROM entry WHERE key = ?", (key,)).fetchone()
        if not row:
            return None
        self._hold(key, value := pickle.loads(row[0]))  # noqa: TID251 - Only this object can reach its file.
        return value

    def _hold(self, key: str, value: Any) -> None:
        self[key] = value
        if len(self) <= self._most_in_memory:
            return
        if not self._file:
            self._file = sqlite3.connect("")
            self._file.execute("PRAGMA cache_size = -16384")  # In KiB.
            self._file.execute("CREATE TABLE entry (key TEXT PRIMARY KEY, value BLOB)")
        rows = ((name, pickle.dumps(self[name])) for name in sorted(self._unsaved))
        self._file.executemany("REPLACE INTO entry VALUES (?, ?)", rows)
        self._unsaved.clear()
        self.clear()
