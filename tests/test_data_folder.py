import pytest

from clinic_app import data_folder
from clinic_app.data_folder import WrongFolder


def test_a_new_folder_is_private_and_keeps_its_secret_key(tmp_path):
    folder = tmp_path / "clinic"
    data_folder.claim(folder, by_command="serve")
    key = data_folder.secret_key(folder)
    data_folder.claim(folder, by_command="serve")
    assert len(key) > 50
    assert data_folder.secret_key(folder) == key
    assert folder.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(("first", "second"), [("demo", "serve"), ("serve", "demo")])
def test_the_demo_and_a_clinic_never_share_a_folder(tmp_path, first, second):
    data_folder.claim(tmp_path, by_command=first)
    with pytest.raises(WrongFolder):
        data_folder.claim(tmp_path, by_command=second)
