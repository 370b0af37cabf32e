"""Turns what a user hands over (files, folders, archives) into plain files, within limits. No Django."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import TextIOWrapper
from itertools import count
from pathlib import Path, PurePath, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

from clinic_app.files.archives import ARCHIVE_SUFFIXES, DAMAGE, members_of
from ml.errors import BadInput

MAX_UNPACKED_BYTES = 50 * 2**30
MAX_EXPANSION = 2000  # Times the packed size. Repetitive records reach about 300.
MAX_FILES = 400_000
MAX_NESTING = 3
BLOCK = 2**20
PASSAGE_CHARACTERS = 2**16

Report = Callable[[int], None]  # Is told how many bytes of a file have been read.


@dataclass(frozen=True)
class Source:
    """One plain file. `name` is its path as the user knows it, less any `.gz` or `.xz`."""

    name: PurePosixPath
    path: Path

    @property
    def suffix(self) -> str:
        return self.name.suffix.lower()

    def text(self) -> str:
        return self._decoded(self.path.read_bytes())[0]

    def passages(self, encoding: str, longest_line: int, report: Report, newline: str | None = None) -> Iterator[str]:
        """The text, many whole lines at a time. A long one comes alone, cut only if it is over `longest_line`."""
        with self.path.open("rb") as raw, TextIOWrapper(raw, encoding, newline=newline) as file:
            while block := file.read(PASSAGE_CHARACTERS):
                rest = file.readline(longest_line + 1)
                if len(rest) > PASSAGE_CHARACTERS and (cut := max(map(block.rfind, "\r\n")) + 1):
                    yield block[:cut]
                    block = block[cut:]
                yield block + rest
                report(raw.tell())

    def encoding(self) -> str:
        """For a file too large to hold. The first block that is not plain ASCII decides, less a letter cut in two."""
        with self.path.open("rb") as file:
            telling = next((b for b in iter(lambda: file.read(BLOCK), b"") if not b.isascii() or b"\0" in b), None)
        if not telling:
            return "utf-8"
        may_be_cut = len(telling) == BLOCK and b"\0" not in telling  # UTF-16 would lose half a letter.
        return self._decoded(telling.rstrip(bytes(range(128, 256))) if may_be_cut else telling)[1]

    def _decoded(self, content: bytes) -> tuple[str, str]:
        """The text and its encoding."""
        from bs4.dammit import UnicodeDammit  # Slow to load.

        decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
        text, encoding = decoded.unicode_markup, decoded.original_encoding or "utf-8"
        if text is None or "\0" in text:
            raise BadInput(f"{self.name.name} is not text, or is padded with NUL; save it as plain UTF-8.")
        if text and (decoded.detector.chardet_encoding or decoded.contains_replacement_characters):
            raise BadInput(f"{self.name.name} is not in UTF-8, UTF-16 or Windows-1252; save it as UTF-8.")
        return text, encoding


@dataclass(frozen=True)
class Skipped:
    """Something in a source that a reader passed over, and why."""

    name: str
    why: str


@contextmanager
def unpacked(
    paths: Iterable[Path | Source], scratch: Path | None = None, on_damage: Callable[[Skipped], None] | None = None
) -> Iterator[list[Source]]:
    """Every file in `paths`, in order, with gzip, xz, ZIP and tar opened into a folder that is removed on exit.

    An archive that cannot be opened raises `BadInput`, or with `on_damage` is handed to that and left out whole.
    """
    files = [source for path in paths for source in ([path] if isinstance(path, Source) else files_in(path))]
    packed_bytes = sum(source.path.stat().st_size for source in files)
    with TemporaryDirectory(dir=scratch) as folder:
        unpacker = _Unpacker(Path(folder), min(MAX_UNPACKED_BYTES, MAX_EXPANSION * packed_bytes))
        sources = []
        for item in (item for source in files for item in unpacker.open(source)):
            if isinstance(item, Source):
                sources.append(item)
            elif on_damage:
                on_damage(item)
            else:
                raise BadInput(item.why)
        yield sources


def files_in(path: Path) -> list[Source]:
    if not os.access(path, os.F_OK):
        raise BadInput(f"There is no file or folder at {_printable(path)}.")
    files = [Source(_printable(path.name), path)]
    if path.is_dir():
        found = (Source(_printable(each.relative_to(path)), each) for each in sorted([path, *path.rglob("*")]))
        files = [source for source in found if not is_clutter(source.name)]
    for source in files:  # Folders too, as what is in a closed one would be missed without a word.
        if not os.access(source.path, os.R_OK):
            raise BadInput(f"{_printable(source.path.name)} cannot be read: it is not yours, or is a broken link.")
    return [source for source in files if source.path.is_file()]


def _printable(name: str | PurePath) -> PurePosixPath:
    """A name from an old archive or disk may not be UTF-8, and could then be neither stored nor shown."""
    return PurePosixPath(os.fsencode(name).decode(errors="backslashreplace"))


def is_clutter(name: PurePosixPath) -> bool:
    """What file managers leave behind. A hidden folder may be a waste basket, full of records that were deleted."""
    is_hidden = any((part.startswith(".") and part != "..") or part == "__MACOSX" for part in name.parts)
    return is_hidden or name.name.lower() in ("thumbs.db", "desktop.ini")


class _Unpacker:
    """Members are written under numbers, so no name inside an archive can escape the folder. No link is made."""

    def __init__(self, folder: Path, allowed_bytes: int) -> None:
        self.folder, self.allowed_bytes, self.numbers = folder, allowed_bytes, count()

    def open(self, source: Source, depth: int = 0) -> list[Source | Skipped]:
        if source.suffix not in ARCHIVE_SUFFIXES:
            return [source]
        if depth == MAX_NESTING:
            trouble = f"is packed more than {MAX_NESTING} deep; unpack it first."
        else:
            try:
                members = (self._write(name, stream) for name, stream in members_of(source.name, source.path))
                return [item for member in members if member for item in self.open(member, depth + 1)]
            except (*DAMAGE, OSError) as error:
                # A decompressor's OSError has no number, and a bad offset gives EINVAL. Any other is the disk's.
                if isinstance(error, BadInput) or getattr(error, "errno", None) not in (None, errno.EINVAL):
                    raise
                trouble = "is damaged, cut short, encrypted or packed in an unusual way; pack it again."
        return [Skipped(str(source.name), f"{source.name.name} {trouble}")]

    def _write(self, name: PurePosixPath, stream: IO[bytes] | None) -> Source | None:
        """What is left out counts too, as passing over it takes as long."""
        number = next(self.numbers)
        if number == MAX_FILES:
            raise BadInput(f"The archives hold more than {MAX_FILES:,} files and folders; send them in parts.")
        if not stream:
            return None
        path = Path(os.devnull) if is_clutter(name) else self.folder / str(number)
        with stream, path.open("wb") as file:
            while block := stream.read(BLOCK):
                self.allowed_bytes -= file.write(block)
                if self.allowed_bytes < 0:
                    limits = f"{MAX_UNPACKED_BYTES // 2**30} GiB, or {MAX_EXPANSION:,} times their size"
                    raise BadInput(f"The archives unpack to more than {limits}; send them in parts.")
        return None if is_clutter(name) else Source(_printable(name), path)
