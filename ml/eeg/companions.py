"""Recordings that come as several files: which belong together, and one ZIP that keeps them so."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath, PureWindowsPath
from typing import TypeVar
from zipfile import ZipFile, ZipInfo

from ml.errors import BadInput
from ml.study_files import BUNDLE_MARK, NIHON_KOHDEN_SIGNATURES, first_bytes

Name = TypeVar("Name", bound=PurePath)
NAMED_FILE = re.compile(r"^(?:DataFile|MarkerFile|File)=(.*\S)", re.MULTILINE | re.IGNORECASE)
MAX_HEADER_BYTES = 2**16


@dataclass(frozen=True)
class Format:
    """`needs` are the suffixes of the file that it cannot do without, any one of which will do."""

    name: str
    needs: tuple[str, ...] = ()
    may_have: tuple[str, ...] = ()


# By the suffix of the leading file.
FORMATS = {
    ".vhdr": Format("BrainVision", (".eeg", ".dat", ".seg"), (".vmrk",)),
    ".lay": Format("Persyst", (".dat",)),
    ".head": Format("Nicolet", (".data",)),
    ".set": Format("EEGLAB", may_have=(".fdt",)),
    ".eeg": Format("Nihon Kohden", may_have=(".21e", ".pnt", ".log")),
    ".fif": Format("FIF"),
}
SUFFIXES = {suffix for lead, kind in FORMATS.items() for suffix in (lead, *kind.needs, *kind.may_have)}


def groups(files: Mapping[Name, Path]) -> dict[Name, list[Name]]:
    """Each leading file's companions, found in its own folder whatever their letter case."""
    folders: dict[PurePath, dict[str, Name]] = defaultdict(dict)
    for name in files:
        folders[name.parent][name.name.lower()] = name
    found = {name: _companions(name, files[name], folders[name.parent]) for name in files if _leads(name, files[name])}
    return {name: companions for name, companions in found.items() if companions}


def bundle(files: Mapping[Name, Path], target: Path) -> None:
    """Write one recording's files, unchanged. The same files always give the same bytes."""
    with ZipFile(target, "w") as packed:
        packed.writestr(ZipInfo(BUNDLE_MARK), "The files of one EEG, as they were received.\n")
        for name in sorted(files):
            with files[name].open("rb") as file, packed.open(ZipInfo(name.name), "w", force_zip64=True) as member:
                shutil.copyfileobj(file, member, 2**20)


def leading_suffix(suffixes: Iterable[str]) -> str | None:
    present = set(suffixes)
    return next((suffix for suffix in FORMATS if suffix in present), None)


def _leads(name: PurePath, path: Path) -> bool:
    suffix = name.suffix.lower()
    # BrainVision's samples are in an .eeg file too.
    return suffix in FORMATS and (suffix != ".eeg" or _start_of(path).startswith(NIHON_KOHDEN_SIGNATURES))


def _start_of(path: Path) -> bytes:
    try:
        return first_bytes(path, MAX_HEADER_BYTES)
    except BadInput:  # It will be refused when it is read, and must not stop its neighbours.
        return b""


def _companions(name: Name, path: Path, siblings: Mapping[str, Name]) -> list[Name]:
    kind = FORMATS[name.suffix.lower()]
    stated = NAMED_FILE.findall(_start_of(path).decode(errors="replace"))
    # Its own stem comes first: a renamed header still names the old files, which may now be someone else's.
    names = [name.stem + suffix for suffix in (*kind.needs, *kind.may_have)] + [PureWindowsPath(s).name for s in stated]
    present = [siblings[each.lower()] for each in names if each.lower() in siblings]
    roles = (kind.needs, *((suffix,) for suffix in kind.may_have))
    return [match for role in roles if (match := next((p for p in present if p.suffix.lower() in role), None))]
