from pathlib import Path, PurePath

import pytest
from pydicom.data import get_testdata_file

from ml.errors import BadInput
from ml.xray.dicomdir import listed_in

DICOMDIR = Path(get_testdata_file("DICOMDIR", download=False))


def test_a_dicomdir_lists_the_images_beside_it():
    listed = listed_in(PurePath("disc/dicomdir"), DICOMDIR)
    assert len(listed) == 31
    assert all((DICOMDIR.parent / name.relative_to("DISC")).exists() for name in listed)


def test_an_image_is_no_dicomdir_whatever_its_name():
    assert listed_in(PurePath("DICOMDIR"), Path(get_testdata_file("CT_small.dcm", download=False))) is None


def test_a_dicomdir_cut_short_says_so(tmp_path):
    (tmp_path / "DICOMDIR").write_bytes(DICOMDIR.read_bytes()[:300])
    with pytest.raises(BadInput, match="damaged"):
        listed_in(PurePath("DICOMDIR"), tmp_path / "DICOMDIR")
