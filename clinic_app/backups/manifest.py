"""What a backup holds, and how its files are checked."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import orjson
from tqdm import tqdm

from ml.errors import BadInput

FORMAT = 1
MANIFEST, DATABASE, SECRET_KEY, FILES = "manifest.json", "clinic.sqlite3", "secret-key", "files/"
FOLDER_NAME = "%Y-%m-%dT%H%M%SZ"
FOLDER_PATTERN = "[0-9][0-9][0-9][0-9]-??-??T??????Z"
# Nothing else is backed up or restored, so a manifest can neither name a place outside the store nor plant an index.
STORED_NAME = re.compile(
    r"studies/[0-9a-f]{2}/[0-9a-f]{64}"
    r"|uploads/[0-9a-f]{32}/(files\.json|(chunks/)?[0-9]+)"
    r"|models/\w[\w .-]*\.safetensors"
    r"|vocabulary\.sqlite3"
)
FILES_AT_ONCE, FILES_PER_BATCH = 8, 1000

Result = TypeVar("Result")


class Checksum(NamedTuple):
    size: int
    sha256: str


@dataclass(frozen=True)
class Manifest:
    made_at: str
    audit_head: str
    files: dict[str, Checksum]  # By their paths in the backup.
    lost: list[str]  # What the clinic itself no longer had.
    format: int = FORMAT

    @property
    def size(self) -> int:
        return sum(checksum.size for checksum in self.files.values())

    @property
    def stored_names(self) -> list[str]:
        return [name.removeprefix(FILES) for name in self.files if name.startswith(FILES)]

    def as_json(self) -> bytes:
        return orjson.dumps(self, default=list, option=orjson.OPT_APPEND_NEWLINE)


@dataclass(frozen=True)
class Backup:
    folder: Path
    manifest: Manifest

    def checked(self, name: str) -> Path:
        """The path of one of its files, which has just been read and found to be as it was written."""
        path = self.folder / name
        if path.resolve() != path or not path.is_file():
            raise damaged(f"{name} is missing, or is not a plain file")
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != self.manifest.files[name].sha256:
                raise damaged(f"{name} is not as it was written")
        return path


def newest_in(folder: Path) -> Path | None:
    return max(folder.glob(FOLDER_PATTERN), default=None)


def read(path: Path) -> Backup:
    """`path` is a backup, or a folder of them, of which the newest is taken."""
    folder = (newest_in(path) or path).resolve()
    if not (folder / MANIFEST).is_file():
        raise BadInput(f"There is no backup at {folder}: it has no {MANIFEST}. Give the folder that `backup` wrote to.")
    try:
        fields = orjson.loads((folder / MANIFEST).read_bytes())
        if fields["format"] > FORMAT:
            raise newer()
        files = {name: Checksum(int(size), sha256) for name, (size, sha256) in fields["files"].items()}
        manifest = Manifest(**fields | {"files": files})
    except BadInput:
        raise
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise damaged(f"{MANIFEST} cannot be read") from error
    stored = {FILES + name for name in manifest.stored_names if STORED_NAME.fullmatch(name)}
    if odd := files.keys() ^ {DATABASE, SECRET_KEY, *stored}:
        raise damaged(f"{MANIFEST} lacks, or should not list, {min(odd)[:200]!r}")
    return Backup(folder, manifest)


def damaged(how: str) -> BadInput:
    return BadInput(f"The backup is damaged: {how}. Use another copy of it, or an earlier backup.")


def newer() -> BadInput:
    return BadInput("A newer release of Cohortscribe made this backup. Upgrade, and then restore it.")


def for_each(work: Callable[[str], Result], names: Sequence[str], step: str) -> Iterator[tuple[str, Result]]:
    """Several files at once, since hashing and copying release the interpreter. A terminal shows the progress."""
    with (
        ThreadPoolExecutor(FILES_AT_ONCE) as threads,
        tqdm(desc=step, total=len(names), unit=" files", disable=None, leave=False) as bar,
    ):
        for start in range(0, len(names), FILES_PER_BATCH):
            batch = names[start : start + FILES_PER_BATCH]
            for done in zip(batch, threads.map(work, batch), strict=True):
                bar.update()
                yield done
