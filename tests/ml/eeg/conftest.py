import tarfile

import numpy as np
import pytest
from edfio import Bdf, BdfSignal, Edf, EdfSignal


@pytest.fixture
def write_edf(tmp_path):
    """`write_edf({label: samples})`. Each signal's rate follows from its length and `seconds`."""

    def write(traces, seconds=10, units=None, bdf=False, **options):
        file, signal = (Bdf, BdfSignal) if bdf else (Edf, EdfSignal)
        signals = [
            signal(np.asarray(trace, float), len(trace) / seconds, label=label, physical_dimension=unit)
            for label, trace in traces.items()
            for unit in [(units or {}).get(label, "uV")]
        ]
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.edf"
        file(signals, **options).write(path)
        return path

    return write


@pytest.fixture
def sine():
    def wave(hz, microvolts=50, seconds=10, rate_hz=200):
        return microvolts * np.sin(2 * np.pi * hz * np.arange(seconds * rate_hz) / rate_hz)

    return wave


@pytest.fixture
def with_gap(write_edf):
    """A 10 s recording whose last five records were taken 4 s late."""
    path = write_edf({"Cz": np.sin(np.arange(2000) / 3) * 40}, annotations=[])
    content = path.read_bytes().replace(b"EDF+C", b"EDF+D")
    for second in reversed(range(5, 10)):
        content = content.replace(b"+%d\x14\x14\x00" % second, (b"+%d\x14\x14\x00" % (second + 4))[:5])
    path.write_bytes(content)
    return path


@pytest.fixture
def public_eegs(public_data, tmp_path):
    def unpack(name):
        with tarfile.open(public_data / "eeg" / f"{name}.tar.xz") as packed:
            packed.extractall(tmp_path, filter="data")
        return sorted(tmp_path.glob(f"{name}/**/*.[eEbB][dD][fF]"))

    return unpack
