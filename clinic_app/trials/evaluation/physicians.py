"""Standings and attention, against criteria that physicians judged for case notes."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from clinic_app.trials import labelled
from ml.deepenroll.attention import attention_by_visit
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import read_criteria
from ml.deepenroll.entailment.network import Verdict
from ml.deepenroll.learning.lessons import Judgement
from ml.deepenroll.learning.metrics import macro_f1
from ml.deepenroll.matcher import Matcher, trained_matcher
from ml.deepenroll.protocols import Protocols
from ml.deepenroll.screening import check_all
from ml.deepenroll.standings import Standing
from ml.deepenroll.trial import Trial
from ml.figures import Cell, Setup, Table


def tables(setup: Setup) -> Iterator[Table]:
    split = setup.split or "test"
    rows = labelled.rows_in(setup.data, "criteria", split)[: setup.limit]
    cohort, matcher = labelled.noted(labelled.criteria_notes(rows)), trained_matcher()
    judgements = [labelled.judgement(row) for row in rows]
    given = effects(rows, cohort, matcher)
    given["GPT-4's stored answers"] = np.array([labelled.verdict(row["gpt4_label"]) for row in rows])
    labels = np.array([judgement.verdict for judgement in judgements])
    yield Table(
        f"{len(rows)} criteria labelled by physicians, as pass, open or block ({split})",
        ("Judged by", "Accuracy", "Macro F1", "Blocks found", "Wrong blocks"),
        [[name, *agreement(found, labels)] for name, found in given.items()],
    )
    yield Table(
        f"Attention against the physicians' evidence ({split})",
        ("Measure", "Attention", "Reference"),
        pointing(judgements, cohort, matcher),
    )


def effects(rows: Sequence[labelled.Row], cohort: Cohort, matcher: Matcher) -> dict[str, NDArray]:
    """A `Verdict` for each row. Each criterion is a trial of its own; if that is split, its worst part decides."""
    places, found = {person.id: row for row, person in enumerate(cohort.people)}, []
    for patient, own in groupby(rows, labelled.numbered):
        trials, alone = list(map(_as_trial, own)), cohort.alone(places[patient])
        protocols = Protocols(trials, [read_criteria(trial) for trial in trials], matcher)
        roles, checked = protocols.roles, check_all(protocols.roles.criteria, alone, labelled.AS_OF)
        outcome, everything = protocols.judge(alone, labelled.AS_OF, checked), np.ones(len(roles.criteria), bool)
        verdicts = (outcome.opinion.criteria.argmax(axis=-1), _effect(checked.standings), _effect(outcome.standings))
        found.append(-roles.highest(-np.hstack(verdicts), everything, -Verdict.ENTAILMENT))
    return dict(zip(("Network alone", "Clauses alone", "Both"), np.vstack(found).T, strict=True))


def agreement(given: NDArray, labels: NDArray) -> list[Cell]:
    blocks, blocked = labels == Verdict.CONTRADICTION, given == Verdict.CONTRADICTION
    found, wrong = f"{(blocked & blocks).sum()} of {blocks.sum()}", f"{blocked[~blocks].mean():.1%}"
    return [float((given == labels).mean()), macro_f1(given, labels, list(Verdict)), found, wrong]


def pointing(judgements: Sequence[Judgement], cohort: Cohort, matcher: Matcher) -> list[list[Cell]]:
    places, hits, chances, attention = {person.id: row for row, person in enumerate(cohort.people)}, [], [], []
    for patient, group in groupby(judgements, lambda judgement: judgement.patient):
        own = list(group)
        criteria = [judgement.criterion for judgement in own]
        found = attention_by_visit(criteria, cohort, places[patient], labelled.AS_OF, matcher=matcher)
        attention += (1 - found.on_nothing).tolist()
        for judgement, weights in zip(own, found.weights, strict=True):
            cited = np.array([visit.text in " ".join(judgement.sentences or ()) for visit in found.visits])
            if cited.any() and weights.any():
                hits.append(cited[weights.argmax()])
                chances.append(cited.mean())
    cites = np.array([bool(judgement.sentences) for judgement in judgements])
    top = f"The top sentence is a cited one ({len(hits)} of {cites.sum()} with evidence align with any); and by chance"
    shares = np.array(attention)
    return [
        [top, float(np.mean(hits)), float(np.mean(chances))],
        [
            "Mean attention where they cite a sentence; and where they cite none",
            shares[cites].mean(),
            shares[~cites].mean(),
        ],
    ]


def _as_trial(row: labelled.Row) -> Trial:
    text = f"{row['kind'].title()} Criteria:\n\n* {' '.join(row['criterion'].split())}"
    return Trial(row["nct_id"], row["trial_title"], text)


def _effect(standings: NDArray[np.int8]) -> NDArray:
    """Only `fails` blocks anyone."""
    return Verdict.NEUTRAL + (standings > Standing.UNKNOWN).astype(int) - (standings == Standing.FAILS)
