"""A film's embedding and the probability of each anchor, if it is a frontal chest film."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn

from ml.devices import PerDevice, device, falls_back, on_gpu
from ml.runtime import load_checkpoint
from ml.studies import Analysis, Modality
from ml.study_files import RADIOGRAPHY
from ml.xray.film import Film
from ml.xray.integers import IntegerLowerLayers, has_integer_kernels
from ml.xray.network import NAMES, SIDE_PIXELS, LowerLayers, Outputs, TrainedLayers, prepared, pretrained_layers

NORMAL = "No Finding"
FULL_HEAT_LOGITS = 0.1  # A map with no cell this strong is drawn fainter.
SUGGEST_FINDING_FROM, SUGGEST_NORMAL_FROM = 0.4, 0.5
BATCH_FILMS = {"cpu": 16, "cuda": 256}
MIN_SIDE_PIXELS = SIDE_PIXELS // 2
SIDE_VIEW = re.compile(r"LL|RL|[LR][LAP]O|.*(LAT|OBL).*")


@PerDevice
def trained_network(*, exact: bool = False) -> tuple[nn.Sequential, dict[str, Any]]:
    """Prepared films to `Outputs`, and the checkpoint's settings. Unless `exact`, a CPU with AVX2 works in integers."""
    layers = pretrained_layers()
    trained, (tensors, settings) = TrainedLayers(layers), load_checkpoint("xray")
    trained.load_state_dict(tensors)
    in_integers = not exact and not on_gpu() and has_integer_kernels()
    lower = IntegerLowerLayers(layers, load_checkpoint("xray-ranges")[0]) if in_integers else LowerLayers(layers)
    return nn.Sequential(lower, trained).to(device()).eval(), settings


def analyse_films(films: Iterable[Film], *, exact: bool = False) -> list[Analysis]:
    """One for each film, in order. Only a batch of them is held in memory at a time."""
    remaining, analyses = iter(films), []
    while batch := list(islice(remaining, BATCH_FILMS[device()])):
        analyses += _analyse_batch(batch, exact)
    return analyses


def suggested_by(anchors: Mapping[str, float | None]) -> tuple[str, ...]:
    """Likeliest first. "No Finding" is never offered beside a finding."""
    chances = {name: chance or 0 for name, chance in anchors.items()}
    findings = [name for name in chances if name != NORMAL and chances[name] >= SUGGEST_FINDING_FROM]
    if not findings and chances[NORMAL] >= SUGGEST_NORMAL_FROM:
        return (NORMAL,)
    return tuple(sorted(findings, key=chances.__getitem__, reverse=True))


@falls_back
@torch.inference_mode()
def encode_films(films: Tensor, *, exact: bool = False) -> tuple[Outputs, dict[str, Any]]:
    """From [films, 1, 224, 224] to outputs on the CPU, with the checkpoint's settings."""
    network, settings = trained_network(exact=True) if exact else trained_network()
    batches = [network(batch.to(device())) for batch in films.split(BATCH_FILMS[device()])]
    return Outputs(*(torch.cat(parts).cpu() for parts in zip(*batches, strict=True))), settings


def _analyse_batch(films: list[Film], exact: bool) -> list[Analysis]:
    analyses = {number: _unassessed(film, why) for number, film in enumerate(films) if (why := objection(film))}
    if wanted := [number for number in range(len(films)) if number not in analyses]:
        pictures = torch.stack([prepared(films[number].shrunk().image()) for number in wanted])
        outputs, settings = encode_films(pictures, exact=exact)
        for row, number in enumerate(wanted):
            if outputs.chest_likeness[row] < settings["min_chest_likeness"]:
                why = "This does not look like an upright frontal chest film with bone shown white."
                analyses[number] = _unassessed(films[number], why)
            else:
                analyses[number] = _assessed(films[number], outputs, row, settings["assessed"])
    return [analyses[number] for number in range(len(films))]


def objection(film: Film) -> str:
    """Why the network need not look. Body Part Examined is too often blank or wrong to count."""
    if film.header.equipment not in RADIOGRAPHY:
        return "The file says that this is not a radiograph."
    if SIDE_VIEW.fullmatch(film.header.view):
        return "This is a lateral or oblique view; only frontal chest films are analysed."
    if film.coloured:
        return "This is a colour picture, not a radiograph."
    if min(film.levels.shape) < MIN_SIDE_PIXELS:
        return f"The picture is under {MIN_SIDE_PIXELS} pixels across."
    return ""


def _assessed(film: Film, outputs: Outputs, row: int, assessed: list[str]) -> Analysis:
    chances, heat = outputs.logits[row].sigmoid().tolist(), outputs.heat[row].relu()
    percents = (100 * heat / heat.amax(dim=1, keepdim=True).clamp(min=FULL_HEAT_LOGITS)).round().int().tolist()
    anchors = {name: chance if name in assessed else None for name, chance in zip(NAMES, chances, strict=True)}
    return Analysis(
        modality=Modality.XRAY,
        anchors=anchors,
        suggested=suggested_by(anchors),
        embedding=tuple(outputs.embeddings[row].tolist()),
        remark=film.remark,
        heat={name: tuple(percents[NAMES.index(name)]) for name in assessed if name != NORMAL},
    )


def _unassessed(film: Film, why: str) -> Analysis:
    return Analysis(Modality.XRAY, dict.fromkeys(NAMES), remark=film.remark).unassessed(why)
