import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import Dataset
from pydicom.data import get_testdata_file
from pydicom.dataset import FileMetaDataset
from pydicom.pixels import apply_windowing
from pydicom.uid import ComputedRadiographyImageStorage, ExplicitVRLittleEndian, RLELossless

from ml.errors import BadInput
from ml.records import Sex
from ml.xray.display import dicom_film
from ml.xray.reading import read_film

RAMP = np.arange(4096, dtype=np.uint16).reshape(64, 64)
FULL_WINDOW = {"WindowCenter": 2048, "WindowWidth": 4096}


def dataset_of(pixels=RAMP, photometric="MONOCHROME2", **elements):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.SOPClassUID = ComputedRadiographyImageStorage
    dataset.set_pixel_data(pixels, photometric, 12 if pixels.itemsize == 2 else 8)
    dataset.update(elements)
    return dataset


def table_of(outputs, first=0, bits=16):
    table = Dataset()
    table.add_new("LUTDescriptor", "US", [len(outputs), first, bits])
    table.add_new("LUTData", "OW", np.array(outputs, "<u2").tobytes())
    return [table]


def greys_of(film):
    return film.curve.clip(0, 1)[film.levels]


@pytest.fixture
def saved(tmp_path):
    def save(dataset, name="film"):
        dataset.save_as(tmp_path / name, enforce_file_format=True)
        return tmp_path / name

    return save


@pytest.fixture
def shown(saved):
    return lambda *args, **elements: greys_of(read_film(saved(dataset_of(*args, **elements)))).ravel()


@given(st.integers(0, 4095), st.integers(2, 5000), st.sampled_from(["LINEAR", "LINEAR_EXACT", "SIGMOID"]))
def test_windows_agree_with_pydicom(centre, width, function):
    dataset = dataset_of(WindowCenter=centre, WindowWidth=width, VOILUTFunction=function)
    with np.errstate(over="ignore"):
        expected = apply_windowing(RAMP, dataset) / 4095
    assert np.allclose(greys_of(dicom_film(RAMP, dataset)), expected, atol=1e-4)


@pytest.mark.parametrize("shape", [{}, {"PresentationLUTShape": "INVERSE"}])
def test_monochrome1_is_inverted_once_after_its_window(shown, shape):
    window = {"WindowCenter": 1000, "WindowWidth": 500}
    assert np.allclose(shown(RAMP, "MONOCHROME1", **window, **shape), 1 - shown(**window), atol=1e-4)


@pytest.mark.parametrize(
    "curve", [{"WindowCenter": 2000, "WindowWidth": 100}, {"VOILUTSequence": table_of([0, 99, 255], 2000, 8)}, {}]
)
@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
def test_levels_that_the_files_own_curve_clips_can_still_be_told_apart(saved, curve, photometric):
    film = read_film(saved(dataset_of(RAMP, photometric, **curve)))
    assert len(np.unique(film.curve[film.levels])) == RAMP.size


@pytest.mark.parametrize("curve", [{"VOILUTSequence": table_of([0, 200, 255], 99, 8)}, {"VOILUTFunction": "SIGMOID"}])
def test_monochrome1_is_inverted_after_a_table_or_a_sigmoid(shown, curve):
    elements = {"WindowCenter": 1000, "WindowWidth": 500} | curve
    assert np.allclose(shown(RAMP, "MONOCHROME1", **elements), 1 - shown(**elements), atol=1e-4)


def test_a_modality_table_comes_before_the_window(shown):
    greys = shown(ModalityLUTSequence=table_of([900, 100, 500], first=5), WindowCenter=500.5, WindowWidth=801)
    assert greys[[0, 5, 6, 7, 4000]] == pytest.approx([1, 1, 0, 0.5, 0.5])


def test_bits_above_those_stored_are_ignored(saved, shown):
    overlaid = dataset_of(**FULL_WINDOW)
    overlaid.PixelData = (RAMP | 0x8000).astype("<u2").tobytes()
    assert np.array_equal(greys_of(read_film(saved(overlaid))).ravel(), shown(**FULL_WINDOW))


def test_raw_detector_output_is_said_to_be_unfit_for_reading(saved):
    assert "raw detector" in read_film(saved(dataset_of(PresentationIntentType="FOR PROCESSING"))).remark


@pytest.mark.parametrize(("orientation", "warned"), [(["R", "F"], True), (["L", "F"], False), ("", False)])
def test_a_film_stored_mirrored_says_so(saved, orientation, warned):
    assert ("right is on the right" in read_film(saved(dataset_of(PatientOrientation=orientation))).remark) == warned


def test_an_overlay_that_is_not_drawn_is_mentioned(saved):
    dataset = dataset_of()
    dataset.add_new(0x6002_3000, "OW", bytes(8))
    assert "overlay" in read_film(saved(dataset)).remark


@pytest.mark.parametrize("unfilled", [{"PixelSpacingCalibrationType": ""}, {"PixelSpacing": [0, 0]}])
def test_an_unfilled_calibration_leaves_the_ruler_at_the_detector(saved, unfilled):
    assert read_film(saved(dataset_of(ImagerPixelSpacing=[1, 1], **unfilled))).spacing_at_detector


def test_shrinking_averages_blocks_of_levels(saved):
    levels = np.random.default_rng(0).integers(0, 4096, (901, 1400)).astype(np.uint16)
    path = saved(dataset_of(levels))
    naive = levels[:900].reshape(450, 2, 700, 2).mean(axis=(1, 3))
    assert abs(read_film(path, shrunk=True).levels - naive).max() <= 0.5


def test_the_window_applies_to_rescaled_values(shown):
    greys = shown(RescaleSlope=2, RescaleIntercept=-1000, WindowCenter=[0, 900], WindowWidth=[1, 50])
    assert (greys[499], greys[500]) == (0, 1)


def test_a_table_outranks_a_window_and_clamps_at_its_ends(shown):
    greys = shown(VOILUTSequence=table_of([0, 51, 255], first=10, bits=8), **FULL_WINDOW)
    assert greys[[0, 10, 11, 12, 4000]] == pytest.approx([0, 0, 0.2, 1, 1])


def test_an_empty_table_and_an_empty_window_are_ignored(shown):
    assert np.array_equal(shown(ModalityLUTSequence=[Dataset()], WindowCenter=None, WindowWidth=None), shown())


def test_padding_does_not_set_the_automatic_window(shown):
    pixels = np.where(RAMP < 2000, 0, 3000 + RAMP % 100).astype(np.uint16)
    exposed = shown(pixels, PixelPaddingValue=0)[2000:]
    assert (exposed.min(), exposed.max()) == (0, 1)


def test_signed_pixels_keep_their_order_and_depth(shown):
    assert (np.diff(shown(RAMP.astype(np.int16) - 2048, WindowCenter=0, WindowWidth=4096)) > 0).all()


def test_compressed_and_bare_files_give_the_same_picture(saved, tmp_path):
    plain, packed, bare = dataset_of(), dataset_of(), dataset_of()
    packed.compress(RLELossless)
    del bare.file_meta
    bare.save_as(tmp_path / "bare", implicit_vr=True)
    expected = read_film(saved(plain)).levels
    assert np.array_equal(read_film(saved(packed)).levels, expected)
    assert np.array_equal(read_film(tmp_path / "bare").levels, expected)


@pytest.mark.parametrize(("charset", "name"), [("ISO_IR 100", "Søren"), ("ISO_IR 144", "Ольга"), ("GB18030", "明")])
def test_the_header_is_read_in_the_files_character_set(saved, charset, name):
    patient = {"PatientName": f"Vale^{name}", "PatientID": "007", "PatientSex": "F", "PatientBirthDate": "19580203"}
    dataset = dataset_of(SpecificCharacterSet=charset, StudyDate="20240506", StudyTime="0930", **patient)
    header = read_film(saved(dataset)).header
    assert (header.name, header.patient_id, header.sex) == (f"{name} Vale", "007", Sex.FEMALE)
    assert (header.born, header.taken) == (date(1958, 2, 3), datetime(2024, 5, 6, 9, 30))


@pytest.mark.parametrize(
    ("elements", "spacing", "at_detector"),
    [
        ({}, None, False),
        ({"PixelSpacing": [0, 0]}, None, False),
        ({"ImagerPixelSpacing": [0.1, 0.2]}, (0.1, 0.2), True),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.18, 0.18]}, (0.18, 0.18), False),
    ],
)
def test_spacing_is_never_assumed(saved, elements, spacing, at_detector):
    film = read_film(saved(dataset_of(**elements)))
    assert (film.spacing_mm, film.spacing_at_detector) == (spacing, at_detector)


def test_frames_that_are_not_shown_are_mentioned(saved):
    assert "first of 3 frames" in read_film(saved(dataset_of(np.stack([RAMP] * 3)))).remark


def test_a_16_bit_png_is_windowed_not_clipped(tmp_path):
    Image.fromarray(RAMP + 300).save(tmp_path / "deep.png")
    pixels = greys_of(read_film(tmp_path / "deep.png"))
    assert len(np.unique(pixels)) > 4000
    assert np.median(pixels) == pytest.approx(0.5, rel=0.01)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA"])
def test_a_grey_picture_is_the_same_however_it_was_saved(tmp_path, mode):
    greys = (RAMP >> 4).astype(np.uint8)
    Image.fromarray(greys).convert(mode).save(tmp_path / "film.png")
    film = read_film(tmp_path / "film.png")
    assert np.array_equal(film.image(), greys)
    assert not film.coloured


def test_a_photographed_film_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (30, 20)).save(tmp_path / "film.jpg", exif=exif)
    assert read_film(tmp_path / "film.jpg").levels.shape == (30, 20)


def test_huge_images_are_refused_before_they_are_decoded(saved, tmp_path):
    Image.new("L", (1, 1)).save(tmp_path / "huge.png")
    png = bytearray((tmp_path / "huge.png").read_bytes())
    png[16:24] = struct.pack(">II", 50_000, 50_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "huge.png").write_bytes(png)
    for path in (tmp_path / "huge.png", saved(dataset_of(Rows=50_000, Columns=50_000))):
        with pytest.raises(BadInput, match="million pixels"):
            read_film(path)


@pytest.mark.parametrize("kept", [140, 400, 5000])
def test_a_file_cut_short_is_refused_without_quoting_it(saved, kept):
    path = saved(dataset_of(PatientName="Vale^Iris"))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(BadInput, match="cut short") as refusal:
        read_film(path)
    assert "Vale" not in str(refusal.value)


def test_a_film_that_takes_too_long_is_refused_and_the_next_is_read(saved, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("ml.xray.reading.MAX_SECONDS", 0.001)
        with pytest.raises(BadInput, match="damaged"):
            read_film(Path(get_testdata_file("RG1_J2KI.dcm", download=False)))
    assert read_film(saved(dataset_of(PatientID="next"))).header.patient_id == "next"


def test_threads_each_get_their_own_patients_film(saved):
    names = [f"P{number}" for number in range(12)]
    paths = [saved(dataset_of(PatientID=name), name) for name in names]
    with ThreadPoolExecutor(4) as pool:
        assert [film.header.patient_id for film in pool.map(read_film, paths)] == names


def test_every_public_image_is_read(public_data):
    for path in (*public_data.glob("xray/dicom/chest/*"), *public_data.glob("xray/dicom/other/*")):
        assert greys_of(read_film(path)).std() > 0.05, path.name
    with pytest.raises(BadInput, match="only lists images"):
        read_film(public_data / "xray/dicom/dicomdir/DICOMDIR")
