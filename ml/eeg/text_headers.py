"""Rewrites the vendors' text headers as MNE expects them, and keeps what MNE would silently ignore."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from itertools import pairwise, takewhile
from pathlib import Path

from ml.eeg.recording import check_limits
from ml.errors import BadInput
from ml.study_files import Header, patient_header

MAX_BYTES = 2**24
# Persyst's separator tells the order of a date's parts.
PERSYST_DATES = ("%m/%d/%y", "%m/%d/%Y", "%d-%m-%y", "%d-%m-%Y", "%d-%b-%Y", "%Y.%m.%d", "%Y-%m-%d")
SHORTEST_PAUSE_SECONDS = 1
WITH_REFERENCE = re.compile(r"^(Ch\d+=[^,-]+),([^,]+),", re.IGNORECASE)


@dataclass(frozen=True)
class Stated:
    """`pauses` are in seconds of recorded signal."""

    header: Header | None = None
    pauses: tuple[float, ...] = ()
    samples: int | None = None
    is_channel_by_channel: bool = False


def tidy(path: Path, encoding: str = "utf-8-sig", errors: str = "replace") -> list[str]:
    """Saves it as UTF-8 with no blank lines or stray spaces, and gives its lines."""
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"A header or marker file is over {MAX_BYTES // 2**20} MiB; export the recording as EDF.")
    lines = filter(str.strip, path.read_text(encoding, errors).splitlines())
    return _saved(path, ["=".join(map(str.strip, line.split("=", 1))) for line in lines])


def brainvision(path: Path, markers: Path | None) -> Stated:
    """A channel's reference joins its name, so that signals against different ones are not taken as alike."""
    lines, section = [], ""
    # MNE decodes the header by its own code page. It trips over the free comments, which hold nothing that we use.
    for line in takewhile("[Comment]".__ne__, tidy(path, errors="surrogateescape")):
        section = line.lower() if line.startswith("[") else section
        lines.append(WITH_REFERENCE.sub(r"\1-\2,,", line) if section == "[channel infos]" else line)
    common = _fields(_sections(_saved(path, lines))["common infos"])
    check_limits(signals=int(common["numberofchannels"]))  # Before MNE makes room for them.
    if markers:  # MNE reads these as UTF-8, whatever the recording's code page.
        lines = tidy(markers, "utf-8-sig" if common.get("codepage", "").upper() == "UTF-8" else "cp1252")
        _saved(markers, [line for line in lines if not line.startswith("Codepage=")])
    samples = int(common.get("datapoints") or 0) or None
    return Stated(samples=samples, is_channel_by_channel=common.get("dataorientation") == "VECTORIZED")


def persyst(path: Path, samples: Path) -> Stated:
    """MNE takes channels in the order of their lines, and fails on many ways of describing a patient."""
    sections = _sections(tidy(path))
    layout = _fields(sections["fileinfo"]) | {"file": samples.name}
    if layout.get("filetype", "interleaved").lower() != "interleaved" or int(layout.get("headerlength") or 0):
        raise BadInput("This Persyst layout describes another maker's file; export the recording as EDF.")
    channels = sorted(sections["channelmap"], key=lambda line: int(line.rpartition("=")[2]))
    lines = ["[FileInfo]", *(f"{key}={value}" for key, value in layout.items()), "[ChannelMap]", *channels]
    nobody = ["[Patient]", "Sex=", "Hand=", "BirthDate=1/1/00", "TestDate=2000.1.1", "TestTime=0:0:0"]
    _saved(path, [*lines, *nobody, "[Comments]", *sections["comments"]])
    rate_hz = float(layout["samplingrate"])
    clock = [(int(sample) / rate_hz, float(seconds)) for sample, seconds in _fields(sections["sampletimes"]).items()]
    pauses = [at for (was, then), (at, now) in pairwise(clock) if abs(now - then - at + was) >= SHORTEST_PAUSE_SECONDS]
    return Stated(_persyst_patient(_fields(sections["patient"])), tuple(pauses))


def _persyst_patient(fields: dict[str, str]) -> Header:
    born, day = _day(fields.get("birthdate", "")), _day(fields.get("testdate", ""))
    if born and born > (day or date.today()):  # The year had two digits.
        born = born.replace(year=born.year - 100)
    taken = datetime(day.year, day.month, day.day) if day else None
    with suppress(ValueError):
        taken = datetime.strptime(f"{day} {fields.get('testtime', '')[:8]}", "%Y-%m-%d %H:%M:%S")
    name = " ".join(fields.get(part, "") for part in ("first", "middle", "last")).strip() or fields.get("fullname", "")
    return patient_header(code=fields.get("id", ""), name=name, sex=fields.get("sex", "")[:1], born=born, taken=taken)


def _day(text: str) -> date | None:
    for pattern in PERSYST_DATES:
        with suppress(ValueError):
            return datetime.strptime(text, pattern).date()
    return None


def _sections(lines: list[str]) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = defaultdict(list)
    name = ""
    for line in lines:
        if line.startswith("[") and line.endswith("]"):
            name = line[1:-1].lower()
        elif not line.startswith(";"):
            sections[name].append(line)
    return sections


def _fields(lines: list[str]) -> dict[str, str]:
    return {key.lower(): value for key, _, value in (line.partition("=") for line in lines)}


def _saved(path: Path, lines: list[str]) -> list[str]:
    path.write_text("\n".join(lines) + "\n", "utf-8", "surrogateescape")
    return lines
