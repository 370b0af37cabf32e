import gzip
import io
import lzma
import tarfile
import zipfile
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinic_app.files import sources
from clinic_app.files.sources import unpacked
from ml.errors import BadInput


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:xz") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def contents(folder, name, packed):
    (folder / name).write_bytes(packed)
    with unpacked([folder / name]) as found:
        return {str(source.name): source.path.read_bytes() for source in found}


@pytest.mark.parametrize(
    ("name", "packed", "plain_name"),
    [
        ("a.json", b"{}", "a.json"),
        ("a.json.GZ", gzip.compress(b"{}"), "a.json"),
        ("a.json.xz", lzma.compress(b"{}"), "a.json"),
        ("a.zip", zipped({"in/b.json": b"{}", "__MACOSX/in/._b.json": b"x", ".DS_Store": b"x"}), "a.zip/in/b.json"),
        ("a.tar.xz", tarred({"./b.json.gz": gzip.compress(b"{}")}), "a.tar.xz/b.json"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_packing_makes_no_difference(tmp_path, name, packed, plain_name):
    assert contents(tmp_path, name, packed) == {plain_name: b"{}"}


def test_an_archive_cannot_write_outside_its_scratch_folder(tmp_path):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "a.zip").write_bytes(zipped({"../../escaped.txt": b"x"}))
    with unpacked([tmp_path / "a.zip"], tmp_path / "scratch") as [source]:
        assert source.path.resolve().is_relative_to(tmp_path / "scratch")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.zip", "scratch"]


@given(st.sampled_from(["a.zip", "a.tar.xz", "a.txt.gz"]), st.floats(0.05, 0.6))
def test_an_archive_that_was_cut_short_is_refused_by_name(tmp_path_factory, name, kept):
    text = str(list(range(2000))).encode()
    whole = {"a.zip": zipped({"b": text}), "a.tar.xz": tarred({"b": text}), "a.txt.gz": gzip.compress(text)}[name]
    with pytest.raises(BadInput, match=f"{name} is damaged"):
        contents(tmp_path_factory.mktemp("cut"), name, whole[: int(len(whole) * kept)])


def test_unpacking_stops_at_its_limits(tmp_path, monkeypatch):
    with pytest.raises(BadInput, match="unpack to more than"):
        contents(tmp_path, "a.gz.gz", gzip.compress(gzip.compress(bytes(10**7))))
    with pytest.raises(BadInput, match="more than 3 deep"):
        contents(tmp_path, "a.zip", zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": zipped({"e": b"x"})})})}))
    monkeypatch.setattr(sources, "MAX_FILES", 2)
    with pytest.raises(BadInput, match="more than 2 files"):
        contents(tmp_path, "a.zip", zipped(dict.fromkeys("abc", b"x")))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["Ménière's disease, 5 µg – 37.5°C", "Age 18 or older", "No.", "TSH 2 µU/mL\n" * 500], ids=len
)
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, text):
    (tmp_path / "note.txt").write_bytes(text.encode(encoding))
    with unpacked([tmp_path]) as [source]:
        assert source.text() == text


@given(st.text(st.characters(exclude_categories=["C"])))
def test_utf8_is_never_taken_for_another_encoding(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("text") / "criteria.txt"
    path.write_bytes(f"BMI ≤ 25 {text}".encode())
    with unpacked([path]) as [source]:
        assert source.text() == f"BMI ≤ 25 {text}"


def text_of(tmp_path, content):
    (path := tmp_path / "people.csv").write_bytes(content)
    return sources.Source(path, path).text()


@pytest.mark.parametrize(("text", "encoding"), [("Müller", "cp850"), ("Hélène", "mac-roman")])
def test_bytes_that_no_accepted_encoding_has_are_refused_rather_than_guessed(tmp_path, text, encoding):
    with pytest.raises(BadInput, match=r"people\.csv is not in UTF-8, UTF-16 or Windows-1252; save it as UTF-8"):
        text_of(tmp_path, text.encode(encoding))


@pytest.mark.parametrize("text", ["José Núñez, Šárka, cœur", "O’Brien’s dose–response: 5 µg, 37 °C, 1.73 m²", ""])
def test_windows_1252_is_read(tmp_path, text):
    assert text_of(tmp_path, text.encode("cp1252")) == text


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(BadInput, match="no file or folder"), unpacked([tmp_path / "absent"]):
        pass


def test_a_garbled_archive_is_read_or_refused_but_never_a_fault(tmp_path):
    whole, refusals = zipped({"é/b.txt": str(list(range(50)))}), 0
    for place in range(len(whole)):
        try:
            contents(tmp_path, "a.zip", whole[:place] + b"\xff" + whole[place + 1 :])
        except BadInput:
            refusals += 1
    assert refusals > len(whole) / 3


def test_a_name_in_an_old_encoding_can_be_stored_and_shown(tmp_path):
    assert contents(tmp_path, "a.tar.xz", tarred({"M\udcfcller.txt": b"x"})) == {"a.tar.xz/M\\xfcller.txt": b"x"}


def test_what_is_in_a_hidden_folder_is_left_there(tmp_path):
    assert list(contents(tmp_path, "a.zip", zipped({".Trashes/old.txt": b"x", "new.txt": b"x"}))) == ["a.zip/new.txt"]


def test_a_file_that_cannot_be_opened_is_named_and_not_missed(tmp_path):
    (tmp_path / "a.json").symlink_to(tmp_path / "gone")
    with pytest.raises(BadInput, match=r"a\.json cannot be read"), unpacked([tmp_path]):
        pass


def test_a_caller_can_have_each_bad_archive_left_out_whole_and_keep_the_rest(tmp_path):
    cut_short = tarred({"first.txt": b"whole", "second.txt": Random(1).randbytes(90_000)})[:-2000]
    (tmp_path / "cut.tar.xz").write_bytes(cut_short)
    (tmp_path / "drive.zip").write_bytes(zipped({"inner.zip": b"not a ZIP", "film.png": b"film"}))
    damaged = []
    with unpacked([tmp_path], on_damage=damaged.append) as found:
        assert [str(source.name) for source in found] == ["drive.zip/film.png"]
    assert [skipped.name for skipped in damaged] == ["cut.tar.xz", "drive.zip/inner.zip"]
    assert "pack it again" in damaged[0].why


def test_links_and_devices_in_an_archive_lead_nowhere(tmp_path):
    (private := tmp_path / "private.txt").write_text("Not uploaded")
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.FIFOTYPE):
            entry = tarfile.TarInfo(f"{kind.decode()}.txt")
            entry.type, entry.linkname = kind, str(private)
            archive.addfile(entry)
        archive.addfile(tarfile.TarInfo(str(private)), io.BytesIO())
    with unpacked([tmp_path / "a.tar"]) as [source]:
        assert (source.path.read_bytes(), source.path.is_symlink()) == (b"", False)
    assert private.read_text() == "Not uploaded"


def test_folders_count_towards_an_archives_files(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_FILES", 2)
    with pytest.raises(BadInput, match="more than 2 files"):
        contents(tmp_path, "a.zip", zipped(dict.fromkeys(["a/", "b/", "c/"], b"")))
