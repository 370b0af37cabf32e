"""A cohort's records as the network reads them: patients, their visits, and the codes and sentences in each."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ml.deepenroll.cohort import SEX_CODES, STATUS_CODES, Cohort
from ml.deepenroll.encoder import TextEncoder
from ml.language.resolving import resolve
from ml.records import Concept, Fact, Kind, Sex, Status
from ml.runtime import device

ENTRIES_PER_BATCH = 8192
MAX_CODES = 600
MAX_SENTENCES = 200
KIND_CODES = {kind: code for code, kind in enumerate(Kind)}
RECENCY_DAYS = (30, 365, 3650)
AGE_YEARS = (2, 12, 18, 40, 65, 80)
TRAITS = len(Kind) + len(Status) + 4 + len(RECENCY_DAYS)
DEMOGRAPHICS = len(Sex) + len(AGE_YEARS)


class Charts(NamedTuple):
    """P patients' entries, padded to E. An entry is a code or a sentence."""

    entries: Tensor  # [P, E] indexes into `Records.facts`.
    present: Tensor  # [P, E] false where padded.
    texts: Tensor  # [P, E] indexes into `Records.vectors`.
    visits: Tensor  # [P, E] numbered from 0 within each patient.
    traits: Tensor  # [P, E, TRAITS]
    demographics: Tensor  # [P, DEMOGRAPHICS]

    def of_kind(self, kind: Kind) -> Tensor:
        return self.present & (self.traits[..., KIND_CODES[kind]] > 0)

    def with_own_texts(self) -> tuple[Tensor, "Charts"]:
        """The texts that these charts use, and the charts renumbered to index only those."""
        used, texts = self.texts.unique(return_inverse=True)
        return used, self._replace(texts=texts)


class Records:
    """What was known on the as-of day. A code that repeats with the same status is kept at its latest visit."""

    def __init__(self, cohort: Cohort, as_of: date, encoder: TextEncoder) -> None:
        today = cohort.days(as_of)
        begun = np.where(np.isnan(cohort.start[:, 0]), cohort.recorded, cohort.start[:, 0])
        self._days = np.fmin(np.fmax(begun, cohort.end[:, 0]), today[cohort.row])
        self._days[np.isnan(begun) & np.isnan(cohort.end[:, 0])] = np.nan

        subjects: dict[Concept | str, int] = {}
        texts = np.array([subjects.setdefault(_subject(fact), len(subjects)) for fact in cohort.facts], np.intp)
        kinds = np.array([KIND_CODES[concept.kind] for concept in cohort.concepts], np.intp)
        kinds = np.repeat(kinds, np.diff(cohort.bounds))
        kept = self._latest(cohort, texts, kinds, known=~(begun > today[cohort.row]))

        self.facts = [cohort.facts[index] for index in kept]
        self._days, rows = self._days[kept], cohort.row[kept]
        self._bounds = np.searchsorted(rows, np.arange(len(cohort.people) + 1))
        self.lengths = np.diff(self._bounds)
        used, self._texts = np.unique(texts[kept], return_inverse=True)
        listed = list(subjects)
        self.subjects = [listed[index] for index in used]
        # The last text is a blank, so that padding has something to point at even where nobody has a fact.
        self.vectors = encoder.encode([*(each if isinstance(each, str) else each.name for each in self.subjects), ""])
        self._visits = self._number_visits()
        self._traits = _traits(cohort, kept, kinds[kept], today[rows] - self._days)
        self._demographics = _demographics(cohort, today)
        self._cases_of = _index_terms(self.subjects)
        # Something that the patient has or had, as against a denial, a plan or a relative's illness.
        unreal = np.isin(cohort.status[kept], [STATUS_CODES[Status.ABSENT], STATUS_CODES[Status.PLANNED]])
        self.affirmed = _tensor(np.append(~unreal & ~cohort.family[kept], False))

    def charts(self, rows: NDArray[np.intp]) -> Charts:
        positions = np.arange(self.lengths[rows].max(initial=1))
        present = positions < self.lengths[rows, None]
        entries = np.where(present, self._bounds[rows, None] + positions, len(self.facts))
        columns: tuple[np.ndarray, ...] = (self._texts, self._visits, self._traits)
        padded = [np.zeros(entries.shape + column.shape[1:], column.dtype) for column in columns]
        for target, column in zip(padded, columns, strict=True):
            target[present] = column[entries[present]]
        return Charts(*map(_tensor, (entries, present, *padded, self._demographics[rows])))

    def cases_of(self, term_ids: Sequence[frozenset[str]]) -> Tensor:
        """float[len(term_ids), texts]: 1 where the terminology says that a code is a case of one of those terms."""
        named = np.zeros((len(term_ids), len(self.vectors)), np.float32)
        for row, ids in enumerate(term_ids):
            named[row, [text for term_id in ids for text in self._cases_of.get(term_id, ())]] = 1
        return _tensor(named)

    def having(self, term_ids: Sequence[frozenset[str]], rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        """[len(rows), len(term_ids)]: whether the patient has, or had, a case of one of those terms."""
        named, held = self.cases_of(term_ids).bool(), np.zeros((len(rows), len(term_ids)), bool)
        for places, charts in batches(self, rows):
            held[places] = (named[:, charts.texts] & self.affirmed[charts.entries]).any(dim=2).T.cpu().numpy()
        return held

    def facts_of(self, row: int) -> list[Fact]:
        """In the order of that patient's chart."""
        return self.facts[self._bounds[row] : self._bounds[row + 1]]

    def day_of(self, entry: int) -> date | None:
        return None if np.isnan(self._days[entry]) else date.fromordinal(int(self._days[entry]))

    def _latest(self, cohort: Cohort, texts: np.ndarray, kinds: np.ndarray, known: np.ndarray) -> NDArray[np.intp]:
        """Indexes of the facts to keep, by patient and then newest first. Undated facts count as new."""
        order = np.lexsort((-np.nan_to_num(self._days, nan=np.inf), cohort.row))
        order = order[known[order]]
        columns = (cohort.row, texts, cohort.status, cohort.family, cohort.certain)
        keys = np.ravel_multi_index([c[order] for c in columns], [int(c.max(initial=0)) + 1 for c in columns])
        order = order[np.sort(np.unique(keys, return_index=True)[1])]
        is_sentence, keep = kinds[order] == KIND_CODES[Kind.NOTE], np.zeros(len(order), bool)
        for chosen, limit in ((is_sentence, MAX_SENTENCES), (~is_sentence, MAX_CODES)):
            rows = cohort.row[order[chosen]]
            keep[chosen] = np.arange(len(rows)) - np.searchsorted(rows, rows) < limit
        return order[keep]

    def _number_visits(self) -> NDArray[np.intp]:
        numbers, days = [], np.nan_to_num(self._days).tolist()
        for start, end in zip(self._bounds, self._bounds[1:], strict=False):
            seen: dict[object, int] = {}
            for fact, day in zip(self.facts[start:end], days[start:end], strict=True):
                numbers.append(seen.setdefault(fact.quote or (fact.visit, day), len(seen)))
        return np.array(numbers, np.intp)


def batches(records: Records, rows: NDArray[np.intp]) -> Iterator[tuple[NDArray[np.intp], Charts]]:
    """Places in `rows` with their charts. Records of like length go together, so that little is padded."""
    order = np.argsort(-records.lengths[rows], kind="stable")
    while len(order):
        size = ENTRIES_PER_BATCH // max(16, records.lengths[rows[order[0]]])
        places, order = order[:size], order[size:]
        yield places, records.charts(rows[places])


def _subject(fact: Fact) -> Concept | str:
    return fact.quote if fact.concept.kind is Kind.NOTE else fact.concept


def _index_terms(subjects: list[Concept | str]) -> dict[str, list[int]]:
    cases: dict[str, list[int]] = {}
    for index, subject in enumerate(subjects):
        for term_id in resolve(subject).certain if isinstance(subject, Concept) else ():
            cases.setdefault(term_id, []).append(index)
    return cases


def _traits(cohort: Cohort, kept: NDArray[np.intp], kinds: np.ndarray, days_ago: np.ndarray) -> NDArray[np.float32]:
    flags = (~cohort.certain[kept], cohort.family[kept], cohort.inpatient[kept], np.isnan(days_ago))
    recency = np.nan_to_num(np.exp(-days_ago[:, None] / RECENCY_DAYS))
    columns = (np.eye(len(Kind))[kinds], np.eye(len(Status))[cohort.status[kept]], *flags, recency)
    return np.column_stack(columns).astype(np.float32)


def _demographics(cohort: Cohort, today: np.ndarray) -> NDArray[np.float32]:
    years = (today - cohort.born.mean(axis=1)) / 365.25
    older = np.nan_to_num(np.sign(years[:, None] - AGE_YEARS))
    return np.column_stack((np.eye(len(SEX_CODES))[cohort.sex], older)).astype(np.float32)


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(device())
