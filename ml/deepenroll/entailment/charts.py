"""A cohort's records as the network reads them: patients, their visits, and the codes and sentences in each."""

from datetime import date
from functools import cached_property
from itertools import product
from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ml.deepenroll.bags import Bags
from ml.deepenroll.cohort import SEX_CODES, Cohort
from ml.deepenroll.columns import STATUS_CODES, Flags, Indexes
from ml.deepenroll.encoder import TextEncoder
from ml.deepenroll.entailment.tensors import tensor
from ml.language.resolving import Meaning, resolve
from ml.language.units import convert
from ml.records import Concept, Kind, Sex, Status

MAX_SENTENCES = 200
KIND_CODES = {kind: code for code, kind in enumerate(Kind)}
RECENCY_DAYS = (7, 30, 180, 365, 1825)
AGE_YEARS = (2, 12, 18, 45, 55, 65, 80)
DEMOGRAPHICS = len(Sex) + len(AGE_YEARS)
UNDATED = 2**16 - 1  # In place of a number of days ago.

_STATE_SHAPE = (len(Status), 2, 2, 2, 2, len(RECENCY_DAYS) + 2)
# What each state says: its status; whether it is certain, a relative's, in hospital, or has lapsed; and how long ago.
TRAITS = np.array(
    [
        [*(status == n for n in range(len(Status))), *flags, *(age > n for n in range(len(RECENCY_DAYS) + 1))]
        for status, *flags, age in product(*map(range, _STATE_SHAPE))
    ],
    np.float32,
)


class Placed(NamedTuple):
    """The columns of `Charts` that each trial reads, on the device."""

    texts: Tensor
    rows: Tensor
    visits: Tensor
    states: Tensor
    days_ago: Tensor
    values: Tensor
    affirmed: Tensor
    years: Tensor


class Charts:
    """What was known on the as-of day, as E entries sorted by patient and then by visit, oldest first.

    An entry is a code or a sentence. One that repeats with the same status is kept at its latest visit. A visit is one
    day's codes, or one sentence with the codes found in it.
    """

    def __init__(self, cohort: Cohort, as_of: date, encoder: TextEncoder) -> None:
        today = cohort.days(as_of)
        facts, texts, days_ago = _latest(cohort, today)
        written_ago = _days_since(cohort.recorded[facts], today[cohort.row[facts]])
        keys = cohort.row[facts].astype(np.int64) << 16 | UNDATED - np.where(
            cohort.quoted[facts], written_ago, days_ago
        )
        keys = keys * len(cohort.quote.distinct) + cohort.quote.codes[facts]
        order = np.argsort(keys, kind="stable")
        facts, texts, days_ago = facts[order], texts[order], days_ago[order]

        # Each of these is [E].
        self.facts, self.rows, self.days_ago = facts.astype(np.int32), cohort.row[facts], days_ago
        self.visits = (np.diff(keys[order], prepend=-1) > 0).cumsum(dtype=np.int32) - 1
        self.states, self.values = _states(cohort, facts, days_ago), _values(cohort, facts)
        unreal = np.isin(cohort.status[facts], [STATUS_CODES[Status.ABSENT], STATUS_CODES[Status.PLANNED]])
        self.affirmed = ~unreal & ~cohort.family[facts]  # As against a denial, a plan or a relative's illness.
        is_used = np.bincount(texts) > 0
        self.texts = (is_used.cumsum(dtype=np.int32) - 1)[texts]

        # Each of these has a row for each distinct text.
        subjects = [_subject(cohort, text) for text in is_used.nonzero()[0].tolist()]
        self.names = [subject.name for subject in subjects]
        self.kinds = np.array([KIND_CODES[subject.kind] for subject in subjects], np.int64)
        meanings = [Meaning() if subject.kind is Kind.NOTE else resolve(subject) for subject in subjects]
        self.terms, self.doubtful_terms = Bags(one.certain for one in meanings), Bags(one.possible for one in meanings)
        self.vectors = encoder.encode(self.names)

        # And these have one for each patient, whose entries are bounds[row]:bounds[row + 1].
        self.bounds = np.searchsorted(self.rows, np.arange(len(cohort.people) + 1))
        self.years = (today - cohort.born.mean(axis=1)) / np.float32(365.25)
        older = np.nan_to_num(np.sign(self.years[:, None] - AGE_YEARS))
        self.demographics = np.column_stack((np.eye(len(SEX_CODES))[cohort.sex], older)).astype(np.float32)

    def __len__(self) -> int:
        return len(self.years)

    @cached_property
    def placed(self) -> Placed:
        return Placed(*(tensor(getattr(self, name)) for name in Placed._fields))

    def are(self, *kinds: Kind) -> Flags:
        """[texts]"""
        return np.isin(self.kinds, [KIND_CODES[kind] for kind in kinds])

    def blocks(self, patients: int) -> list[range]:
        """All rows, that many at a time. There is always one block, even if it is empty."""
        return [range(len(self))[first : first + patients] for first in range(0, max(len(self), 1), patients)]

    def entries_of(self, rows: range) -> slice:
        return slice(self.bounds[rows.start], self.bounds[rows.stop])


def _latest(cohort: Cohort, today: NDArray[np.float32]) -> tuple[Indexes, NDArray[np.int32], NDArray[np.int32]]:
    """The facts to keep, the number of each one's text, and how many days ago it was last true."""
    today = today[cohort.row]
    begun = np.where(np.isnan(cohort.start[:, 0]), cohort.recorded, cohort.start[:, 0])
    days_ago = _days_since(np.fmax(begun, cohort.end[:, 0]), today)
    is_sentence = np.array([concept.kind is Kind.NOTE for concept in cohort.concepts], bool)[cohort.concept.codes]
    texts = np.where(is_sentence, len(cohort.concepts) + cohort.quote.codes, cohort.concept.codes)
    is_known = ~(begun > today)

    # Encoding a sentence costs as much as all else that is done for a patient.
    sentences = (is_sentence & is_known).nonzero()[0]
    sentences = sentences[np.lexsort((days_ago[sentences], cohort.row[sentences]))]
    rows = cohort.row[sentences]
    is_known[sentences[np.arange(len(rows)) - np.searchsorted(rows, rows) >= MAX_SENTENCES]] = False

    keys = (texts.astype(np.int64) * len(cohort.people) + cohort.row) * len(Status) + cohort.status
    keys = (keys * 2 + cohort.family) * 2 + cohort.certain
    facts = is_known.nonzero()[0]
    facts = facts[np.argsort((keys << 16 | days_ago)[facts], kind="stable")]
    facts = facts[np.diff(keys[facts], prepend=-1) > 0]
    return facts, texts[facts], days_ago[facts]


def _days_since(days: NDArray[np.float32], today: NDArray[np.float32]) -> NDArray[np.int32]:
    return np.nan_to_num((today - days).clip(0, UNDATED - 1), nan=UNDATED).astype(np.int32)


def _subject(cohort: Cohort, text: int) -> Concept:
    sentence = text - len(cohort.concepts)
    return cohort.concepts[text] if sentence < 0 else Concept(Kind.NOTE, cohort.quote.distinct[sentence])


def _states(cohort: Cohort, facts: Indexes, days_ago: NDArray[np.int32]) -> NDArray[np.int16]:
    """Rows of `TRAITS`."""
    columns = [column[facts] for column in (cohort.status, cohort.certain, cohort.family, cohort.inpatient)]
    terms = (resolve(concept).terms for concept in cohort.concepts)
    lapse_days = np.array([(found and found[0].lapse_days) or UNDATED for found in terms], np.int32)
    columns.append(days_ago > lapse_days[cohort.concept.codes[facts]])
    recency = np.searchsorted([*RECENCY_DAYS, UNDATED - 1], days_ago)
    return np.ravel_multi_index([*columns, recency], _STATE_SHAPE).astype(np.int16)


def _values(cohort: Cohort, facts: Indexes) -> NDArray[np.float32]:
    """In each analyte's own unit, or NaN."""
    values, units = cohort.values[facts, 0].astype(np.float32), cohort.unit.distinct
    measured = np.isfinite(values).nonzero()[0]
    keys = cohort.concept.codes[facts[measured]].astype(np.int64) * len(units) + cohort.unit.codes[facts[measured]]
    distinct, places = np.unique(keys, return_inverse=True)
    scales = [_scale(cohort.concepts[key // len(units)], units[key % len(units)]) for key in distinct.tolist()]
    zero, one = np.array(scales, np.float32).reshape(-1, 2)[places].T
    values[measured] = zero + (one - zero) * values[measured]
    return values


def _scale(concept: Concept, unit: str) -> tuple[float | None, ...]:
    """What 0 and 1 of the unit are in the analyte's own."""
    terms = resolve(concept).terms
    return (0, 1) if not unit else tuple(convert(value, unit, terms[0]) if terms else nan for value in (0, 1))
