"""A film's embedding and the probability of each anchor, if it is a frontal chest film."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice

import torch
from torch import Tensor

from ml.runtime import device
from ml.studies import Analysis, Modality
from ml.xray.film import Film
from ml.xray.network import NAMES, SIDE_PIXELS, prepared, trained_network

NORMAL = "No Finding"
SUGGEST_FINDING_FROM, SUGGEST_NORMAL_FROM = 0.4, 0.5
# A CPU is quickest while a batch stays in its cache.
BATCH_FILMS = {"cpu": 2, "cuda": 64}
MIN_SIDE_PIXELS = SIDE_PIXELS // 2
# Secondary captures and scanned films come as OT or SC; the picture then decides.
RADIOGRAPHY = ("", "CR", "DX", "DR", "RG", "OT", "SC")
SIDE_VIEW = re.compile(r"LL|RL|[LR][LAP]O|.*(LAT|OBL).*")


def analyse_films(films: Iterable[Film]) -> list[Analysis]:
    """One for each film, in order. Only a batch of them is held in memory at a time."""
    remaining, analyses = iter(films), []
    while batch := list(islice(remaining, BATCH_FILMS[device().type])):
        analyses += _analyse_batch(batch)
    return analyses


def suggested_by(anchors: Mapping[str, float | None]) -> tuple[str, ...]:
    """Likeliest first. "No Finding" is never offered beside a finding."""
    chances = {name: chance or 0 for name, chance in anchors.items()}
    findings = [name for name in chances if name != NORMAL and chances[name] >= SUGGEST_FINDING_FROM]
    if not findings and chances[NORMAL] >= SUGGEST_NORMAL_FROM:
        return (NORMAL,)
    return tuple(sorted(findings, key=chances.__getitem__, reverse=True))


@torch.inference_mode()
def _analyse_batch(films: list[Film]) -> list[Analysis]:
    analyses = {number: _unassessed(film, why) for number, film in enumerate(films) if (why := _objection(film))}
    if wanted := [number for number in range(len(films)) if number not in analyses]:
        network, settings = trained_network()
        outputs = network(torch.stack([prepared(films[number].image()) for number in wanted]).to(device()))
        for row, number in enumerate(wanted):
            if outputs.chest_likeness[row] < settings["min_chest_likeness"]:
                why = "This does not look like an upright frontal chest film with bone shown white."
                analyses[number] = _unassessed(films[number], why)
            else:
                chances = outputs.logits[row].sigmoid()
                analyses[number] = _assessed(films[number], chances, outputs.embeddings[row], settings["assessed"])
    return [analyses[number] for number in range(len(films))]


def _objection(film: Film) -> str:
    """Why the network need not look. Body Part Examined is too often blank or wrong to count."""
    if film.header.equipment not in RADIOGRAPHY:
        return "The file says that this is not a radiograph."
    if SIDE_VIEW.fullmatch(film.header.view):
        return "This is a lateral or oblique view; only frontal chest films are analysed."
    if film.coloured:
        return "This is a colour picture, not a radiograph."
    if min(film.pixels.shape) < MIN_SIDE_PIXELS:
        return f"The picture is under {MIN_SIDE_PIXELS} pixels across."
    return ""


def _assessed(film: Film, chances: Tensor, embedding: Tensor, assessed: list[str]) -> Analysis:
    anchors = {name: p if name in assessed else None for name, p in zip(NAMES, chances.tolist(), strict=True)}
    return Analysis(Modality.XRAY, anchors, suggested_by(anchors), tuple(embedding.tolist()), remark=film.remark)


def _unassessed(film: Film, why: str) -> Analysis:
    return Analysis(Modality.XRAY, dict.fromkeys(NAMES), remark=f"{why} Nothing was assessed. {film.remark}".strip())
