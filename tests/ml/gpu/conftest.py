from functools import partial

import pytest
import torch

from ml import devices
from ml.clara.edit.model import edit_model
from ml.deepenroll.matcher import trained_matcher
from ml.eeg import network as eeg
from ml.xray import analysis as xray
from tests.ml.gpu.pretend import PretendGpu


@pytest.fixture(scope="module")
def _forgetting_models():
    """Later tests must not be handed a model that is on a pretend GPU."""
    yield
    for loaded in (trained_matcher, xray.trained_network, eeg.trained_network, edit_model):
        loaded.cache_clear()


@pytest.fixture
def pretend_gpu(monkeypatch, _forgetting_models):
    if torch.cuda.is_available():
        pytest.skip("There is a real GPU.")
    monkeypatch.setattr(devices, "best_device", lambda: "cuda")
    monkeypatch.setattr(devices, "_gpu_rests_until", 0.0)
    autocast = partial(torch.autocast, "cpu")
    monkeypatch.setattr(torch, "autocast", lambda _, *arguments, **options: autocast(*arguments, **options))
    with PretendGpu() as gpu:
        yield gpu


@pytest.fixture(params=["real", "pretend"])
def gpu(request, monkeypatch):
    if request.param == "pretend":
        request.getfixturevalue("pretend_gpu")
    elif not torch.cuda.is_available():
        pytest.skip("There is no GPU.")
    monkeypatch.setattr(devices, "best_device", lambda: "cuda")
