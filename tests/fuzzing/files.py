"""The target whose input is files. One input holds several, each under a line such as `==> omop/PERSON.csv <==`.

The first part of a name picks the reader. Files under `NAME.xlsx/` are zipped into a workbook.
"""

import json
import re
import zipfile
from contextlib import suppress
from dataclasses import astuple, is_dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from clinic_app.files.sources import Source
from ml.eeg.companions import bundle, groups
from ml.eeg.pages import read_page
from ml.eeg.reading import read_recording
from tests import sample_tables
from tests.fuzzing import sample_files
from tests.fuzzing.mutations import Target, mutated_bytes, mutated_json, mutated_table, mutated_text

HEADING = re.compile(rb"\n==> ([\w./\[\]-]{1,80}) <==\n")
BINARY = (".edf", ".eeg", ".dat")


def _recording_in(sources):
    files, path = {source.name: source.path for source in sources}, sources[0].path
    for lead, companions in groups(files).items():
        bundle({name: files[name] for name in (lead, *companions)}, path := path.with_name("bundle"))
    recording = read_recording(path, path.with_name("copy"))
    return recording.header, recording.annotations, read_page(recording).labels


READERS = {kind: read for kind, (_, read) in sample_tables.KINDS.items()} | {
    "records": sample_tables.records_in,
    "eeg": _recording_in,
}


@cache
def _examples():
    others = {
        "records": sample_files.records(),
        "trials": sample_files.trial_files(),
        "reports": sample_files.report_archives(),
        "eeg": sample_files.recordings(),
    }
    sets = [(kind, files) for kind, (files, _) in sample_tables.KINDS.items()]
    sets += [(kind, files) for kind, several in others.items() for files in several]
    return [_joined({f"{kind}/{name}": content for name, content in files.items()}) for kind, files in sets]


def _joined(files):
    encoded = {name: content.encode() if isinstance(content, str) else content for name, content in files.items()}
    return b"".join(b"\n==> %b <==\n%b" % (name.encode(), content) for name, content in encoded.items())


def _split(data):
    parts = HEADING.split(data)
    return {name.decode(): content for name, content in zip(parts[1::2], parts[2::2], strict=True)}


def _mutated(data, donor, random):
    files = _split(data) or _split(donor)
    name, donated = random.choice(list(files)), random.choice(list(_split(donor).values())).decode(errors="replace")
    text = files[name].decode(errors="replace")
    if name.endswith(BINARY) or random.random() < 0.03:
        return _joined(files | {name: mutated_bytes(files[name], random)})
    if name.endswith(".csv") and random.random() < 0.9:
        return _joined(files | {name: mutated_table(text, donated, random)})
    with suppress(ValueError, IndexError, RecursionError):
        documents = [json.loads(text)] if name.endswith(".json") else list(map(json.loads, text.splitlines()))
        at, resources = random.randrange(len(documents)), json.loads(json.dumps(sample_files.RESOURCES))
        documents[at] = mutated_json(documents[at], resources, random)
        return _joined(files | {name: "\n".join(map(json.dumps, documents))})
    return _joined(files | {name: mutated_text(text, donated, random)})


def _read(data):
    files = _split(data)
    if not (read := READERS.get(next(iter(files), "").partition("/")[0])):
        return
    with TemporaryDirectory() as folder:
        paths = {}
        for name, content in files.items():
            whole, mark, part = name.partition(".xlsx/")
            path = paths.setdefault(whole + mark[:-1], Path(folder, str(len(paths))))
            if part:
                with zipfile.ZipFile(path, "a") as workbook:
                    workbook.writestr(part, content)
            else:
                path.write_bytes(content)
        _check_storable(read([Source(PurePosixPath(name), path) for name, path in paths.items()]))


def _check_storable(value):
    """PostgreSQL takes no NUL, nothing takes half a character, and NaN would compare as neither true nor false."""
    if isinstance(value, str):
        assert b"\0" not in value.encode()
    elif isinstance(value, float):
        assert value == value
    elif isinstance(value, list | tuple) or is_dataclass(value):
        for part in value if isinstance(value, list | tuple) else astuple(value):
            _check_storable(part)


RECORDS = Target(_examples, _mutated, _read)
