"""Sorts an upload into study files and what only describes them: manifests, DICOMDIRs and an EEG's companion files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path, PurePath

from clinic_app.files.sources import Source
from clinic_app.reports.formats.manifest import Listing, link, read_manifest
from clinic_app.tables import TABLE_SUFFIXES
from ml.eeg import companions
from ml.errors import BadInput
from ml.xray import dicomdir

MAX_ROWS_NAMED = 10


class Fate(StrEnum):
    NEW = "new studies"
    VIEW = "further views"
    PART = "parts of recordings"
    REPEAT = "already here"
    INDEX = "manifests and indexes"
    REFUSED = "refused"


@dataclass(frozen=True)
class Arrival:
    """What became of one file. `trouble` is what its sender should look into."""

    name: str
    fate: Fate
    study_id: int | None = None
    note: str = ""
    trouble: str = ""


@dataclass(frozen=True)
class Item:
    """One view or recording. `parts` are the names of the companion files that `source` now holds too."""

    source: Source
    parts: tuple[str, ...] = ()
    listing: Listing | None = None


@dataclass
class Sorted:
    items: list[Item] = field(default_factory=list)
    settled: list[Arrival] = field(default_factory=list)


def sort_upload(sources: Sequence[Source], scratch: Path) -> Sorted:
    """Every source ends up as an item, as a part of one, or settled."""
    result, files = Sorted(), []
    manifests: dict[Source, list[Listing]] = {}
    indexes: dict[Source, list[PurePath]] = {}
    for source in sources:
        try:
            if source.suffix in TABLE_SUFFIXES:
                manifests[source] = read_manifest(source)
            elif (listed := dicomdir.listed_in(source.name, source.path)) is not None:
                indexes[source] = listed
            else:
                files.append(source)
        except BadInput as error:
            result.settled.append(Arrival(str(source.name), Fate.REFUSED, trouble=str(error)))
    items = _gather(files, scratch, result.settled)
    rows = [listing for listings in manifests.values() for listing in listings]
    linked, missing = link(rows, [item.source.name for item in items])
    result.items = [replace(item, listing=linked.get(place)) for place, item in enumerate(items)]
    result.settled += [_manifest_arrival(source, listings, missing) for source, listings in manifests.items()]
    result.settled += [_index_arrival(source, listed, files) for source, listed in indexes.items()]
    return result


def _gather(files: Sequence[Source], scratch: Path, settled: list[Arrival]) -> list[Item]:
    paths, copies = {file.name: file.path for file in files}, Counter(file.name for file in files)
    groups = companions.groups(paths)
    # Files that lost their folders on the way could pair one patient's header with another's samples.
    muddled = {
        name for lead, parts in groups.items() if any(copies[n] > 1 for n in (lead, *parts)) for name in (lead, *parts)
    }
    unclaimed = {part for parts in groups.values() for part in parts}
    following = frozenset(unclaimed)
    items: list[Item] = []
    for file in files:
        if file.name in muddled:
            why = "Several recordings have files of this name; send their folders as a ZIP."
            settled.append(Arrival(str(file.name), Fate.REFUSED, trouble=why))
        elif parts := groups.get(file.name):
            companions.bundle(
                {name: paths[name] for name in (file.name, *parts)}, packed := scratch / f"recording-{len(items)}"
            )
            items.append(Item(Source(file.name, packed), tuple(str(part) for part in parts if part in unclaimed)))
            unclaimed -= set(parts)
        elif file.name not in following:
            items.append(Item(file))
    return items


def _manifest_arrival(source: Source, listings: Sequence[Listing], missing: Sequence[Listing]) -> Arrival:
    rows = [str(listing.row) for listing in missing if listing.manifest == source.name]
    named = ", ".join(rows[:MAX_ROWS_NAMED]) + "…" * (len(rows) > MAX_ROWS_NAMED)
    trouble = f"No file came for {_some(len(rows), 'row')} ({named}); send a manifest together with its files."
    note = f"A manifest of {_some(len(listings), 'file')}."
    return Arrival(str(source.name), Fate.INDEX, note=note, trouble=trouble if rows else "")


def _index_arrival(source: Source, listed: Sequence[PurePath], files: Sequence[Source]) -> Arrival:
    """Counted by base name, since a disc's files may have lost their folders."""
    absent = (Counter(path.name for path in listed) - Counter(file.name.name.upper() for file in files)).total()
    trouble = f"{absent:,} of them did not come; send the whole disc." if absent else ""
    return Arrival(str(source.name), Fate.INDEX, note=f"An index of {_some(len(listed), 'image')}.", trouble=trouble)


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
