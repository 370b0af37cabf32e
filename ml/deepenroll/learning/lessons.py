"""Labelled examples for the network: from the clause check (the paper's synthetic method), and from people."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.cohort import Cohort
from ml.deepenroll.columns import Flags
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.encoder import TextEncoder
from ml.deepenroll.entailment.charts import Charts
from ml.deepenroll.entailment.links import Links, Pairs
from ml.deepenroll.entailment.network import Verdict
from ml.deepenroll.entailment.premises import Premises
from ml.deepenroll.screening import check_all
from ml.deepenroll.standings import Standing

UNLABELLED = -100
MOST_CRITERIA = 20
PATIENTS = 20


@dataclass(frozen=True)
class Judgement:
    """A person's verdict on one criterion for one patient. `sentences` are those it rests on, if they were asked."""

    patient: str
    criterion: Criterion
    verdict: Verdict
    as_of: date
    sentences: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False)
class Lesson:
    """C criteria of one trial against P patients, whose charts have E entries."""

    premises: Premises
    charts: Charts
    verdicts: NDArray[np.int64]  # [C, P] values of `Verdict`, or `UNLABELLED`.
    trial_verdicts: NDArray[np.int64]  # [P]
    evidence: Flags  # [C, E] where attention belongs.
    silent: Flags  # [C, P] where it belongs on "nothing relevant".
    _aligned: dict[tuple[float, bool], tuple[Pairs, Links]] = field(default_factory=dict, init=False, repr=False)

    def aligned(self, least_likeness: float, *, unaided: bool) -> tuple[Pairs, Links]:
        """Kept, since a lesson is sat many times."""
        if (least_likeness, unaided) not in self._aligned:
            pairs = Pairs(self.premises, self.charts, least_likeness, unaided=unaided)
            self._aligned[least_likeness, unaided] = pairs, pairs.links(range(len(self.charts)))
        return self._aligned[least_likeness, unaided]

    @cached_property
    def balance(self) -> NDArray[np.float32]:
        """[C, P] weights under which each verdict counts the same within a criterion, so its wording predicts none."""
        alike = (self.verdicts[:, None] == self.verdicts[..., None]).sum(axis=2)
        return ((self.verdicts != UNLABELLED) / alike).astype(np.float32)

    @cached_property
    def contested(self) -> NDArray[np.float32]:
        """The same weights, less the criteria on which all these patients have one verdict."""
        return self.balance * (self.balance.sum(axis=1, keepdims=True) > 1.5)


def from_clauses(
    criteria: Sequence[Criterion], cohort: Cohort, as_of: date, encoder: TextEncoder, random: np.random.Generator
) -> Iterator[Lesson]:
    """Lessons on the criteria that the clause check can judge, with patients chosen to show each of their verdicts."""
    checked = check_all(criteria, cohort, as_of)
    usable = np.flatnonzero(~checked.open_to_model.all(axis=1))
    for group in np.array_split(usable, -(-len(usable) // MOST_CRITERIA)) if len(usable) else ():
        premises, standings = Premises([[criteria[number] for number in group]], encoder), checked.standings[group]
        verdicts = verdicts_of(standings, premises.roles.prohibiting[:, None])
        verdicts[checked.open_to_model[group]] = UNLABELLED
        rows = _varied(verdicts, random)
        charts, verdicts = Charts(cohort.only(rows), as_of, encoder), verdicts[:, rows]
        worst = np.where(verdicts == UNLABELLED, Verdict.NEUTRAL, verdicts)[premises.roles.counted]
        evidence, named = _named(premises, charts)
        silent = ~named & (abs(standings[:, rows]) < Standing.PASSES)
        yield Lesson(premises, charts, verdicts, worst.min(axis=0, initial=Verdict.ENTAILMENT), evidence, silent)


def from_people(judgements: Sequence[Judgement], cohort: Cohort, encoder: TextEncoder) -> Iterator[Lesson]:
    rows, groups = {person.id: row for row, person in enumerate(cohort.people)}, defaultdict(list)
    for judgement in judgements:
        groups[judgement.patient, judgement.as_of].append(judgement)
    for (patient, as_of), own in groups.items():
        alone = cohort.alone(rows[patient])
        charts = Charts(alone, as_of, encoder)
        quotes = [alone.quote.at(fact) for fact in charts.facts]
        for group in (own[first : first + MOST_CRITERIA] for first in range(0, len(own), MOST_CRITERIA)):
            premises = Premises([[judgement.criterion for judgement in group]], encoder)
            evidence, _ = _named(premises, charts)
            for number, judgement in enumerate(group):
                if judgement.sentences is not None:
                    evidence[number] = [bool(quote) and quote in " ".join(judgement.sentences) for quote in quotes]
            verdicts = np.array([[judgement.verdict] for judgement in group], np.int64)
            silent = np.array([[judgement.sentences == ()] for judgement in group])
            yield Lesson(premises, charts, verdicts, np.array([UNLABELLED]), evidence, silent)


def verdicts_of(standings: NDArray[np.int8], prohibiting: Flags) -> NDArray[np.int64]:
    """That something needed is not on record contradicts nothing."""
    is_silence = (standings == Standing.PRESUMED_FAIL) & ~prohibiting
    return np.where(is_silence, Verdict.NEUTRAL, np.sign(standings) + Verdict.NEUTRAL).astype(np.int64)


def _named(premises: Premises, charts: Charts) -> tuple[Flags, Flags]:
    """Whether an entry is a case of a term that a criterion names, as [C, E], and whether any is, as [C, P]."""
    by_entry = premises.terms.overlap(charts.terms).toarray()[:, charts.texts] > 0
    by_patient, (criteria, entries) = np.zeros((len(premises), len(charts)), bool), by_entry.nonzero()
    by_patient[criteria, charts.rows[entries]] = True
    return by_entry, by_patient


def _varied(verdicts: NDArray[np.int64], random: np.random.Generator) -> NDArray[np.intp]:
    """Someone for each uncommon verdict on each criterion, made up to `PATIENTS` at random."""
    groups = [np.flatnonzero(column == verdict) for column in verdicts for verdict in Verdict]
    unusual = [random.choice(rows) for rows in groups if 0 < len(rows) < verdicts.shape[1] / 2]
    chosen = [*random.permutation(unusual)[: PATIENTS - 2], *random.permutation(verdicts.shape[1])[:PATIENTS]]
    return np.array(list(dict.fromkeys(chosen))[:PATIENTS], np.intp)
