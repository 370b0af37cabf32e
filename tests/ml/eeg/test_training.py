import tarfile

import pytest
import torch
from safetensors.torch import load_file
from torch.nn import functional

from ml.eeg.network import EpochEncoder, with_head
from ml.eeg.simulation import simulate_recording
from ml.eeg.training import train
from ml.eeg.waveforms import EVENTS


@torch.inference_mode()
def test_filtering_equals_a_temporal_then_a_depthwise_spatial_convolution():
    torch.manual_seed(0)
    encoder, signals = EpochEncoder(), torch.randn(2, 19, 300)
    temporal = functional.conv2d(signals[:, None], encoder.temporal[:, None, None])
    spatial = functional.conv2d(temporal, encoder.spatial[:, None, :, None], groups=8)
    assert torch.allclose(encoder.filtered(signals), spatial[:, :, 0], atol=1e-4)


@pytest.mark.slow
def test_training_writes_a_checkpoint_that_the_encoder_loads(tmp_path):
    (tmp_path / "eeg").mkdir()
    with tarfile.open(tmp_path / "eeg/eegmat.tar.xz", "w") as packed:
        for seed in range(2):
            simulate_recording(tmp_path / "person.edf", seed=seed, seconds=60)
            packed.add(tmp_path / "person.edf", f"{seed}.edf")
    train(tmp_path, tmp_path, steps=2, examples=2)
    network = with_head(len(EVENTS))
    network.load_state_dict(load_file(tmp_path / "eeg.safetensors"))
    assert network[0].blocks[0].num_batches_tracked == 2
