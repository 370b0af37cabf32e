"""Files that are past a limit, mostly small ones that ask for gigabytes. As a program, it prints what each is told."""

import gzip
import io
import json
import resource
import struct
import sys
import tarfile
import zipfile
import zlib
from pathlib import Path

from clinic_app.files.sources import Skipped, unpacked
from ml.eeg.reading import read_header
from ml.errors import BadInput
from ml.xray.dicomdir import DIRECTORY_CLASS, listed_in
from ml.xray.reading import read_film
from tests.sample_tables import listings_in, pairs_in, records_in, reports_in, trials_in

MEMORY_BYTES, CPU_SECONDS = 400 * 2**20, 30
MIB = 2**20
LAUGHS = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tar_header(name, size, kind):
    entry = tarfile.TarInfo(name)
    entry.size, entry.type = size, kind
    return entry.tobuf(tarfile.GNU_FORMAT)


def zeros(mebibytes):
    """As gzip, made without compressing them all."""
    return gzip.compress(bytes(MIB)) * mebibytes


def workbook(rows, doctype=""):
    main, kinds = "http://schemas.openxmlformats.org/spreadsheetml/2006/main", "http://schemas.openxmlformats.org"
    relation = '<Relationships><Relationship Id="r" Type="{}/officeDocument/2006/relationships/{}" Target="{}"/>'
    sheets = f'<sheets xmlns:r="{kinds}/officeDocument/2006/relationships"><sheet name="A" sheetId="1" r:id="r"/>'
    parts = {
        "_rels/.rels": relation.format(kinds, "officeDocument", "xl/workbook.xml") + "</Relationships>",
        "xl/_rels/workbook.xml.rels": relation.format(kinds, "worksheet", "worksheets/a.xml") + "</Relationships>",
        "xl/workbook.xml": f'<workbook xmlns="{main}">{sheets}</sheets></workbook>',
    }
    cells = "".join(f'<row><c r="{at}" t="inlineStr"><is><t>{text}</t></is></c></row>' for at, text in rows.items())
    return zipped(parts | {"xl/worksheets/a.xml": f"{doctype}<worksheet><sheetData>{cells}</sheetData></worksheet>"})


def png(side):
    header = b"IHDR" + struct.pack(">II5B", side, side, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"


def deflated_dicom(mebibytes):
    def element(number, value):
        return struct.pack("<HH2sH", 2, number, b"UI", len(value)) + value

    packer = zlib.compressobj(wbits=-15)
    block = packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH)
    meta = element(2, DIRECTORY_CLASS) + element(0x10, b"1.2.840.10008.1.2.1.99")
    return bytes(128) + b"DICM" + meta + block * mebibytes + packer.flush()


def edf(signals=1, samples=200, record_seconds=1, notes=b""):
    def fields(*pairs):
        return b"".join(str(value).encode().ljust(width) for value, width in pairs)

    main = fields((0, 168), ("01.01.20", 8), ("00.00.00", 60), (-1, 8), (record_seconds, 8), (signals + 1, 4))
    columns = [("Cz", "EDF Annotations", 16), ("", "", 80), ("uV", "", 8), *[(n, n, 8) for n in (-1, 1, -9, 9)]]
    columns += [("", "", 80), (samples, len(notes) // 2, 8), ("", "", 32)]
    return main + b"".join(fields(*[(first, width)] * signals, (last, width)) for first, last, width in columns)


def trial_xml(doctype="", inside=""):
    return f"{doctype}<clinical_study><brief_title>{inside}</brief_title></clinical_study>"


def resource_with(**fields):
    patient = {"resourceType": "Patient", "id": "p"}
    return json.dumps([patient, {"resourceType": "Condition", "subject": {"reference": "Patient/p"}} | fields])


def endless_mixture():
    mixture = {"resourceType": "Medication", "id": "m", "ingredient": [{"itemReference": {"reference": "#m"}}] * 999}
    return resource_with(resourceType="MedicationRequest", medicationReference={"reference": "#m"}, contained=[mixture])


def films_in(sources):
    return [read_film(source.path) for source in sources]


def recordings_in(sources):
    return [read_header(source.path) for source in sources]


def discs_in(sources):
    return [listed_in(source.name, source.path) for source in sources]


NOTES = b"+0\x14" + b"x\x14" * 200_000 + b"\0"
OWN_FILE = f'<!DOCTYPE a [<!ENTITY own SYSTEM "{Path(__file__).as_uri()}">]>'
# By file name: its reader, the words that it must be told, and its content. A number makes a sparse file of that size.
EXCESSES = {
    "expansion.txt.gz.gz": (records_in, "2,000 times their size", lambda: gzip.compress(zeros(4096))),
    "hidden.tgz.gz": (
        records_in,
        "2,000 times their size",
        lambda: gzip.compress(gzip.compress(tar_header(".hidden", 2**32, tarfile.REGTYPE)) + zeros(4096)),
    ),
    "nested.zip": (records_in, "3 deep", lambda: zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": zipped({})})})})),
    "header.tgz": (
        records_in,
        "list of files is too long",
        lambda: gzip.compress(tar_header("a", 2**32, tarfile.GNUTYPE_LONGNAME)) + zeros(4096),
    ),
    "path.zip": (records_in, "1,000 characters", lambda: zipped({"a/" * 600 + "b.txt": ""})),
    "bzip2.zip": (records_in, "unusual way", lambda: zipped({"a.txt": "a"}, zipfile.ZIP_BZIP2)),
    "values.json": (records_in, "20 million values", lambda: "[" + "[]," * 10_000_001 + "0]"),
    "trial-values.json": (trials_in, "20 million values", lambda: "[" + "{}," * 10_000_001 + "0]"),
    "report-values.json": (reports_in, "20 million values", lambda: "[" + "[]," * 10_000_001 + "0]"),
    "nested.json": (records_in, "254 deep", lambda: "[" * 900 + "]" * 900),
    "trial-nested.json": (trials_in, "nesting", lambda: "[" * 100_000),
    "bundles.json": (
        records_in,
        "8 deep",
        lambda: '{"resourceType":"Bundle","entry":[{"resource":' * 9 + "0" + "}]}" * 9,
    ),
    "id.json": (records_in, "300 characters", lambda: resource_with(id="9" * 301, code={"text": "Gout"})),
    "name.json": (records_in, "10,000 characters", lambda: resource_with(code={"text": "Gout " * 2001})),
    "note.json": (records_in, "1 MiB", lambda: resource_with(resourceType="DiagnosticReport", conclusion="a " * MIB)),
    "mixture.json": (records_in, "200 ingredients", endless_mixture),
    "note.txt": (records_in, "1 MiB", lambda: 2**32),
    "trials.json": (trials_in, "512 MiB", lambda: 2**32),
    "criteria.txt": (trials_in, "100,000 characters", lambda: "Gout. " * 17_000),
    "reports.jsonl": (reports_in, "512 MiB", lambda: 2**32),
    "report.txt": (reports_in, "50,000 characters", lambda: "FINDINGS: " + "Clear. " * 8000),
    "manifest.csv": (listings_in, "64 MiB", lambda: 2**32),
    "large.xml": (trials_in, "64 MiB", lambda: 500 * MIB),
    "laughs.xml": (trials_in, "entities", lambda: trial_xml(f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]>', "&e9;")),
    "own-file.xml": (reports_in, "entities", lambda: trial_xml(OWN_FILE, "&own;")),
    "nested.xml": (reports_in, "100 deep", lambda: "<a>" * 100_000),
    "tags.xml": (trials_in, "2 million tags", lambda: trial_xml(inside="<a/>" * 2_000_000)),
    "namespace.xml": (
        trials_in,
        "namespace",
        lambda: f'<a xmlns="{"n" * MIB}">' + "".join(map("<a{}/>".format, range(999))),
    ),
    "row.csv": (pairs_in, "4 MiB in all", lambda: "patient,trial\n" + "," * 5 * MIB),
    "cell.csv": (pairs_in, "cell over 1 MiB", lambda: "patient,trial\n" + "a" * 2 * MIB),
    "columns.csv": (records_in, "2,000 columns", lambda: "a," * 2001),
    "patient.csv": (records_in, "300 characters", lambda: "MRN,Sex\n" + "9" * 301 + ",F"),
    "corners.xlsx": (reports_in, "far apart", lambda: workbook({"A1": "findings", "XFD1048576": "x"})),
    "cell.xlsx": (reports_in, "cell over 1 MiB", lambda: workbook({"A1": "findings", "A2": "a" * 2 * MIB})),
    "laughs.xlsx": (
        reports_in,
        "damaged",
        lambda: workbook({"A1": "findings", "A2": "&e9;"}, f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]>'),
    ),
    "own-file.xlsx": (reports_in, "damaged", lambda: workbook({"A1": "findings", "A2": "&own;"}, OWN_FILE)),
    "pixels.png": (films_in, "64 million pixels", lambda: png(60_000)),
    "deflated.dcm": (films_in, "damaged", lambda: deflated_dicom(8192)),
    "DICOMDIR": (discs_in, "damaged", lambda: deflated_dicom(8192)),
    "signals.edf": (recordings_in, "1,024", lambda: edf(signals=2000)),
    "rate.edf": (recordings_in, "32,768 Hz", lambda: edf(samples=10**7)),
    "record.edf": (recordings_in, "records are too long", lambda: edf(99, samples=10**7, record_seconds=10**5)),
    "days.edf": (recordings_in, "14 days", lambda: edf(record_seconds=10**6) + bytes(800)),
    "notes.edf": (recordings_in, "100,000 annotations", lambda: edf(notes=NOTES) + bytes(400) + NOTES),
}


def told(path, read):
    try:
        with unpacked([path]) as sources:
            return ascii([item.why if isinstance(item, Skipped) else item for item in read(sources)])
    except BadInput as refusal:
        return str(refusal)


def main(folder):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    for name, (read, _, make) in EXCESSES.items():
        path, content = folder / name, make()
        with path.open("wb") as file:
            if isinstance(content, int):
                file.truncate(content)
            else:
                file.write(content.encode() if isinstance(content, str) else content)
        print(json.dumps([name, told(path, read)[:1000]]), flush=True)  # noqa: T201
        path.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
