import pytest

from tests.storage.places import new_place, s3_address, s3_settings, silent_address, small_cache  # noqa: F401


@pytest.fixture(params=["shared folder", "bucket"])
def on(request, new_place, settings, data_dir, tmp_path):  # noqa: F811
    """`on("worker")` makes this process that machine, which shares only the database and the storage."""
    settings.STORAGE = new_place(request.param)

    def move_to(machine):
        settings.DATA_DIR = tmp_path / machine
        settings.SCRATCH_DIR, settings.MODELS_DIR = settings.DATA_DIR / "scratch", settings.DATA_DIR / "models"
        settings.SCRATCH_DIR.mkdir(parents=True, exist_ok=True)
        return settings.DATA_DIR

    move_to("server")
    return move_to
