import pytest

from ml import devices


@pytest.fixture(autouse=True, scope="session")
def _on_the_cpu():
    """Tests compare with exact references. Those in `gpu/` ask for the GPU."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices, "best_device", lambda: "cpu")
        yield
