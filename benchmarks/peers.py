"""What we are compared with: other programs, and the plain way of doing the same."""

import csv
import sys
import warnings
from collections import deque
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from random import Random
from unittest.mock import MagicMock, patch

import orjson

from benchmarks.harness import Cost, cost_of, percentile

PEER_BATCH, PEER_BATCHES, PEER_CRITERIA, PEER_VISITS = 512, 8, 24, 20
PEER_CODES = 444  # As in the paper's synthetic records. With as many as ours hold, it would be slower.
PLAIN_QUERIES, PLAIN_QUERY_SECONDS = 20, 1  # Some would take many times as long.


def pytrial_pair(folder: str) -> Cost:
    """Its forward pass alone, at its default sizes. Its readers and trainer, which need much else, are not loaded."""
    import torch

    unused = [
        f"pytrial.{name}"
        for name in ("data", "data.patient_data", "data.trial_data", "utils", "utils.check", "utils.trainer")
    ]
    unused += [f"pytrial.tasks.trial_patient_match.{name}" for name in ("data", "trainer")]
    with patch.dict(sys.modules, {name: MagicMock() for name in unused}), patch("sys.path", [*sys.path, folder]):
        peer = import_module("pytrial.tasks.trial_patient_match.models.deepenroll").DeepEnroll(["diag"], [PEER_CODES])
    inputs = {
        "v": (torch.rand(PEER_BATCH, PEER_VISITS, PEER_CODES) < 5 / PEER_CODES).float(),
        "x": torch.rand(PEER_BATCH, 3),
        "mask": torch.ones(PEER_BATCH, PEER_VISITS),
    }
    for side in ("inc", "exc"):
        inputs |= {
            f"{side}_emb": torch.rand(1, PEER_CRITERIA // 2, 768),
            f"{side}_emb_mask": torch.ones(1, PEER_CRITERIA // 2),
        }
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        model = peer.model.eval()
        model(inputs)
        return cost_of(lambda: [model(inputs) and None for _ in range(PEER_BATCHES)]).times(
            1 / PEER_BATCHES / PEER_BATCH
        )


def plain_whoosh_key(index: Path) -> Cost:
    """The 95th percentile of a query for each key: any typed word of the sentence, and the last as a prefix."""
    from whoosh.collectors import TimeLimit, TimeLimitCollector
    from whoosh.index import open_dir
    from whoosh.query import Or, Prefix, Term

    from benchmarks.inputs.sentences import INDEX_NAME, XRAY, report_to_type
    from ml.clara.words import words_of

    def search(typed: list[str]) -> None:
        query = Or([*(Term("sentence", word) for word in typed[:-1]), Prefix("sentence", typed[-1])])
        with suppress(TimeLimit):
            searcher.search_with_collector(query, TimeLimitCollector(searcher.collector(), PLAIN_QUERY_SECONDS))

    random, costs = Random(0), []
    with open_dir(index / XRAY, INDEX_NAME).searcher() as searcher:
        while len(costs) < PLAIN_QUERIES:
            text = report_to_type(len(costs)).findings
            if typed := words_of(text[: random.randrange(len(text))].rpartition(".")[2]):
                costs.append(cost_of(partial(search, typed)))
    return percentile(costs, 0.95)


def plain_film(paths: list[Path]) -> Cost:
    """One film by pydicom and DenseNet-121 in a loop, with the model loaded and nothing stored."""
    import numpy as np
    import torch
    from PIL import Image
    from pydicom import dcmread
    from pydicom.pixels import apply_voi_lut
    from safetensors.torch import load_file
    from torchvision.models import densenet121

    from ml.runtime import pretrained_folder
    from ml.xray.network import PRETRAINED

    model = densenet121().eval()
    model.load_state_dict(load_file(pretrained_folder(PRETRAINED) / "model.safetensors"))

    @torch.inference_mode()
    def encode(some: list[Path]) -> None:
        for dataset in map(dcmread, some):
            square = Image.fromarray(apply_voi_lut(dataset.pixel_array, dataset).astype(np.float32)).resize((224, 224))
            model(torch.tensor(np.asarray(square) / 2**15).repeat(1, 3, 1, 1))

    encode(paths[:2])
    return cost_of(lambda: encode(paths)).times(1 / len(paths))


def filtering(path: Path) -> Cost:
    """Reading all of an EEG, and passing it through one band filter."""
    import edfio
    from scipy.signal import butter, sosfiltfilt

    band = butter(4, (1, 70), "bandpass", fs=200, output="sos")
    return cost_of(lambda: [sosfiltfilt(band, signal.data) for signal in edfio.read_edf(path).signals])


def parsing(folder: Path) -> Cost:
    """Of every table or file of JSON lines, with nothing kept."""

    def parse(path: Path) -> None:
        with path.open(encoding="utf-8", newline="") as text:
            deque(csv.reader(text) if path.suffix == ".csv" else map(orjson.loads, text), maxlen=0)

    return cost_of(lambda: list(map(parse, folder.iterdir())))
