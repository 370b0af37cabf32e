"""Adapts the encoder's top layers to trial text: each text must pick its partner out of a batch."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from ml.deepenroll.criteria import read_criteria
from ml.deepenroll.encoder import TextEncoder
from ml.deepenroll.learning.invention import cases_by_term
from ml.deepenroll.relevance.presentations import presentations
from ml.deepenroll.trial import Trial
from ml.devices import device
from ml.language.terminology import terminology

PASSES = 2
BATCH = 48
LEARNING_RATE = 2e-4
SHARPNESS = 20
MOST_OF_A_KIND = 3  # The registry has a thousand trials of HIV.
SUMMARIES = 600
LONGEST_CRITERION = 120

Pair = tuple[str, str]


def varied(trials: Sequence[Trial], random: Random) -> list[Trial]:
    """Shuffled, with only a few for each condition."""
    return [trial for trial, _ in _few_of_each([(trial, _conditions(trial)) for trial in trials], random)]


def pairs_from(trials: Sequence[Trial], random: Random, trials_read: int = 500) -> dict[str, list[Pair]]:
    """Texts that belong together, by what they are."""
    chosen = varied(trials, random)
    return {
        "Title and condition": [(trial.title, _conditions(trial)) for trial in chosen if trial.conditions],
        "Summary and title": [(trial.summary[:250], trial.title) for trial in chosen[:SUMMARIES] if trial.summary],
        "Criterion and a case of what it names": _few_of_each(list(_cases_named(chosen[:trials_read], random)), random),
    }


def general_pairs(random: Random) -> dict[str, list[Pair]]:
    """What our own tables know."""
    partial = []
    for one in 2 * presentations():
        findings = re.split(r"[,;] ", one.findings)
        partial.append((", ".join(random.sample(findings, (len(findings) + 1) // 2)), one.names))
    terms = terminology()
    kinds = [(term.name, terms[random.choice(term.parents)].name) for term in terms if term.parents]
    return {
        "Presentation and illness": [(one.findings, one.names) for one in presentations()],
        "Some findings and illness": partial,
        "Term and its class": _few_of_each(kinds, random),
    }


def adapt(encoder: TextEncoder, groups: Sequence[Sequence[Pair]], random: Random) -> None:
    texts = list(dict.fromkeys(text for group in groups for pair in group for text in pair))
    states: dict[str, Tensor] = {}
    for places, batch in tqdm(encoder.lower_states([encoder.wording(text) for text in texts]), "Reading trial text"):
        states.update(zip((texts[place] for place in places), batch.half(), strict=True))

    def vectors(side: Sequence[str]) -> Tensor:
        lengths = torch.tensor([len(states[text]) for text in side], device=device())
        padded = pad_sequence([states[text] for text in side], batch_first=True).float()
        return encoder.top(padded, torch.arange(padded.shape[1], device=device()) >= lengths[:, None])

    steps = [batch for _ in range(PASSES) for batch in _batches(groups, states, random)]
    optimiser = torch.optim.AdamW(encoder.top.parameters(), weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, len(steps) + 1, pct_start=0.1)
    for batch in tqdm(steps, "Adapting the encoder", mininterval=5):
        firsts, seconds = zip(*batch, strict=True)
        distinct = list(dict.fromkeys(seconds))
        partners = torch.tensor([distinct.index(text) for text in seconds], device=device())
        optimiser.zero_grad()
        functional.cross_entropy(SHARPNESS * vectors(firsts) @ vectors(distinct).T, partners).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        centre = torch.cat([vectors(random.choices(texts, k=BATCH)) for _ in range(20)]).mean(dim=0)
    # Rounded as the checkpoint will be, so that what is trained on these vectors meets the same ones later.
    encoder.adopt({name: tensor.half() for name, tensor in (encoder.top.state_dict() | {"centre": centre}).items()})


def partners_found(encoder: TextEncoder, pairs: Sequence[Pair]) -> float:
    """The share of texts that are nearer to their partner than to any other pair's."""
    distinct = list(dict.fromkeys(second for _, second in pairs))
    nearest = (encoder.encode([first for first, _ in pairs]) @ encoder.encode(distinct).T).argmax(dim=1)
    return sum(distinct[place] == second for place, (_, second) in zip(nearest, pairs, strict=True)) / len(pairs)


def _conditions(trial: Trial) -> str:
    return ", ".join(trial.conditions[:3]) or trial.title


def _cases_named(trials: Sequence[Trial], random: Random) -> Iterator[Pair]:
    cases = cases_by_term()
    for text in dict.fromkeys(criterion.text for trial in trials for criterion in read_criteria(trial)):
        if len(text) <= LONGEST_CRITERION and (mentions := terminology().mentions(text)):
            term = random.choice(mentions).term
            yield text, random.choice(cases.get(term.id, [term])).name


def _few_of_each(pairs: list[tuple], random: Random) -> list[tuple]:
    seen, kept = Counter[str](), []
    for pair in random.sample(pairs, len(pairs)):
        seen[pair[1]] += 1
        kept += [pair] * (seen[pair[1]] <= MOST_OF_A_KIND)
    return kept


def _batches(groups: Sequence[Sequence[Pair]], states: dict[str, Tensor], random: Random) -> list[list[Pair]]:
    """Each is of one kind, or the kind would give the partner away, and of like length, so that little is padded."""
    batches = []
    for group in groups:
        ordered = sorted(group, key=lambda pair: len(states[pair[0]]) * random.uniform(0.9, 1.1))
        batches += [ordered[start : start + BATCH] for start in range(0, len(ordered), BATCH)]
    return random.sample(batches, len(batches))
