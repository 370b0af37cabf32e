"""Labelled examples for the network: from the clause check (the paper's synthetic method), and from physicians."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from ml.deepenroll.check import Checked, assess, check
from ml.deepenroll.clauses import Age, Measure, clauses_in
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.matcher import terms_named
from ml.deepenroll.network import NOTHING_SLOT, PATIENT_SLOT, Verdict
from ml.deepenroll.standings import Assessment, Standing
from ml.deepenroll.visits import Records
from ml.records import Fact

UNLABELLED = -100
MOST_CRITERIA = 16
PATIENTS = 14


@dataclass(frozen=True)
class Judgement:
    """A person's verdict on one criterion for one patient, with the sentences of the note that it rests on."""

    patient: str
    criterion: Criterion
    verdict: Verdict
    sentences: tuple[str, ...]


@dataclass(frozen=True)
class Lesson:
    """Criteria of one trial against a few patients."""

    criteria: tuple[Criterion, ...]
    rows: NDArray[np.intp]
    verdicts: NDArray[np.int64]  # [P, C] values of `Verdict`, or `UNLABELLED`.
    evidence: NDArray[np.bool_]  # [P, C, E + 2] where the attention belongs, laid out as `Judged.alignment` is.

    @property
    def balance(self) -> NDArray[np.float32]:
        """[P, C] weights under which each verdict counts the same within a criterion, so its wording predicts none."""
        alike = (self.verdicts[:, None] == self.verdicts[None]).sum(axis=1)
        return ((self.verdicts != UNLABELLED) / alike).astype(np.float32)

    @property
    def trial_verdicts(self) -> NDArray[np.int64]:
        counted = self.verdicts[:, [not criterion.ask_at_visit for criterion in self.criteria]]
        return np.where(counted == UNLABELLED, Verdict.NEUTRAL, counted).min(axis=1, initial=Verdict.ENTAILMENT)


class Teacher:
    def __init__(self, cohort: Cohort, records: Records, as_of: date) -> None:
        self._cohort, self._records, self._as_of = cohort, records, as_of

    def from_clauses(
        self, criteria: Sequence[Criterion], allowed: NDArray[np.intp], random: np.random.Generator
    ) -> Iterator[Lesson]:
        """Lessons on the criteria that the clause check can judge, with patients chosen to show their rarer sides."""
        checked = {criterion: check(criterion, self._cohort, self._as_of) for criterion in criteria}
        usable = [c for c in checked if c.understood or (abs(checked[c].standings) == Standing.PASSES).any()]
        for start in range(0, len(usable), MOST_CRITERIA):
            group = usable[start : start + MOST_CRITERIA]
            telling = [checked[criterion].standings[allowed] for criterion in group if not _is_numeric(criterion)]
            rows = allowed[_varied(telling, len(allowed), random)]
            yield self._lesson({criterion: checked[criterion] for criterion in group}, rows)

    def from_people(self, judgements: Sequence[Judgement]) -> Iterator[Lesson]:
        for row, person in enumerate(self._cohort.people):
            own = [judgement for judgement in judgements if judgement.patient == person.id]
            for start in range(0, len(own), MOST_CRITERIA):
                group, facts = own[start : start + MOST_CRITERIA], self._records.facts_of(row)
                lesson = self._blank([judgement.criterion for judgement in group], np.array([row]))
                for column, judgement in enumerate(group):
                    cited = [any(fact.quote in sentence for sentence in judgement.sentences) for fact in facts]
                    lesson.verdicts[0, column] = judgement.verdict
                    lesson.evidence[0, column, : len(facts)] = cited
                    lesson.evidence[0, column, [PATIENT_SLOT, NOTHING_SLOT]] = any(cited), not any(cited)
                yield lesson

    def _lesson(self, checked: dict[Criterion, Checked], rows: NDArray[np.intp]) -> Lesson:
        lesson, charts = self._blank(list(checked), rows), self._records.charts(rows)
        named = (self._records.cases_of(terms_named(lesson.criteria))[:, charts.texts] * charts.present).any(dim=2)
        usual = [np.median(result.standings) for result in checked.values()]
        for place, row in enumerate(rows):
            for column, (criterion, result) in enumerate(checked.items()):
                if result.open_to_model[row]:
                    continue
                standing = Standing(result.standings[row])
                # Most records say nothing of most criteria, and looking for their evidence would take most of the time.
                is_silent = standing == usual[column] and abs(standing) < Standing.PASSES and not named[column, place]
                found = Assessment(standing) if is_silent else assess(criterion, self._cohort, row, self._as_of)
                self._label(lesson, place, column, found)
        return lesson

    def _blank(self, criteria: Sequence[Criterion], rows: NDArray[np.intp]) -> Lesson:
        shape, slots = (len(rows), len(criteria)), self._records.lengths[rows].max(initial=1) + 2
        return Lesson(tuple(criteria), rows, np.full(shape, UNLABELLED), np.zeros((*shape, slots), bool))

    def _label(self, lesson: Lesson, place: int, column: int, assessment: Assessment) -> None:
        cited = [evidence.fact for evidence in assessment.evidence if evidence.fact]
        if cited:
            concepts, quotes = {fact.concept for fact in cited if not fact.quote}, {fact.quote for fact in cited} - {""}
            facts = self._records.facts_of(lesson.rows[place])
            lesson.evidence[place, column, : len(facts)] = [f.concept in concepts or f.quote in quotes for f in facts]
        else:
            lesson.evidence[place, column, PATIENT_SLOT if assessment.evidence else NOTHING_SLOT] = True
        lesson.verdicts[place, column] = _verdict(lesson.criteria[column], assessment, cited)


def _verdict(criterion: Criterion, assessment: Assessment, cited: list[Fact]) -> Verdict:
    """What can be told without reading a number. Silence contradicts nothing."""
    rests_on_a_number = _is_numeric(criterion) and (not cited or any(fact.quantity for fact in cited))
    if rests_on_a_number or (assessment.standing < Standing.UNKNOWN and not assessment.evidence):
        return Verdict.NEUTRAL
    return Verdict(np.sign(assessment.standing) + 1)


def _is_numeric(criterion: Criterion) -> bool:
    return any(isinstance(clause, Age | Measure) for clause in clauses_in(criterion.tree))


def _varied(standings: list[NDArray[np.int8]], count: int, random: np.random.Generator) -> NDArray[np.intp]:
    """Someone for each uncommon standing of each criterion, made up to `PATIENTS` at random."""
    unusual = [
        random.choice(np.flatnonzero(column == standing))
        for column in standings
        for standing in np.unique(column)
        if (column == standing).mean() < 0.5
    ]
    chosen = [*random.permutation(unusual)[: PATIENTS - 3], *random.permutation(count)[:PATIENTS]]
    return np.array(list(dict.fromkeys(chosen))[:PATIENTS], np.intp)
