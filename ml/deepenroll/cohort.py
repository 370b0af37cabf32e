"""Every patient's facts as columns sorted by concept, so that a clause is checked for everyone at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import cached_property
from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.language.resolving import resolve
from ml.language.terminology import Term, essential_words, terminology
from ml.language.words import keys_in
from ml.records import Concept, Days, Fact, Kind, Person, Sex, Status, Subject

STATUS_CODES = {status: code for code, status in enumerate(Status)}
SEX_CODES = {sex: code for code, sex in enumerate(Sex)}

Indexes = NDArray[np.intp]
Seen = dict[str, int]

_NO_VALUE = (nan,) * 4
_TEXTS = ("route", "specimen", "result", "unit")
_RECORD = np.dtype(
    [
        ("row", np.intp),
        ("status", np.int8),
        *((flag, bool) for flag in ("certain", "family", "inpatient", "quoted")),
        ("recorded", np.float32),
        ("instant", float),
        ("start", np.float32, 2),
        ("end", np.float32, 2),
        ("values", float, 4),  # Low, high, and the lower and upper limits of normal.
        *((name, np.int32) for name in _TEXTS),
    ]
)


class TextColumn(NamedTuple):
    """A column of few distinct strings, so that a question is asked once of each."""

    codes: NDArray[np.int32]
    texts: list[str]

    def ask(self, facts: Indexes, question: Callable[[str], float]) -> NDArray[np.float64]:
        codes = self.codes[facts]
        answers = np.zeros(len(self.texts))
        for code in np.flatnonzero(np.bincount(codes, minlength=1)):
            answers[code] = question(self.texts[code])
        return answers[codes]


class Cohort:
    """People, and their facts in the order of `concepts`. Facts about anyone else are left out.

    Days are ordinals held as floats, so that a missing one is NaN and fails every comparison. `start`, `end` and
    `born` are [n, 2]: the earliest and the latest day that it can have been.
    """

    def __init__(self, people: Sequence[Person], facts: Iterable[Fact]) -> None:
        self.people = tuple(people)
        rows = {person.id: row for row, person in enumerate(self.people)}
        by_concept: dict[Concept, list[Fact]] = defaultdict(list)
        for fact in facts:
            if fact.patient in rows:
                by_concept[fact.concept].append(fact)
        self.concepts = tuple(by_concept)
        self.facts = facts = [fact for group in by_concept.values() for fact in group]
        self.bounds = np.cumsum([0, *map(len, by_concept.values())])  # Concept i has facts bounds[i]:bounds[i + 1].

        # One pass over the facts, since they lie scattered in memory.
        texts: tuple[Seen, ...] = tuple({} for _ in range(4))
        table = np.fromiter((_record(fact, rows[fact.patient], *texts) for fact in facts), _RECORD, len(facts))
        self.row, self.status, self.certain, self.family, self.inpatient, self.quoted, self.recorded = (
            table[name].copy() for name in ("row", "status", "certain", "family", "inpatient", "quoted", "recorded")
        )
        self.instant, self.start, self.end, self.values = (
            table[name].copy() for name in ("instant", "start", "end", "values")
        )
        self.route, self.specimen, self.result, self.unit = (
            TextColumn(table[name].copy(), list(seen)) for name, seen in zip(_TEXTS, texts, strict=True)
        )

        self.sex = np.array([SEX_CODES[person.sex] for person in self.people], np.int8)
        self.born = np.array([_ordinals(person.born) for person in self.people], np.float32).reshape(-1, 2)
        self._own_day = np.array([person.as_of and person.as_of.toordinal() for person in self.people], np.float32)

        self._by_row = np.argsort(self.row, kind="stable")
        self._row_bounds = np.searchsorted(self.row[self._by_row], np.arange(len(self.people) + 1))
        self._last_alone: tuple[int, Cohort] | None = None

    def facts_of(self, row: int) -> list[Fact]:
        return [self.facts[index] for index in self._by_row[self._row_bounds[row] : self._row_bounds[row + 1]]]

    def alone(self, row: int) -> "Cohort":
        """A cohort of that one patient. The last is kept, because their criteria are assessed one after another."""
        if len(self.people) == 1:
            return self
        last = self._last_alone
        if not last or last[0] != row:
            last = self._last_alone = row, Cohort([self.people[row]], self.facts_of(row))
        return last[1]

    def days(self, as_of: date) -> NDArray[np.float32]:
        """[patients] the ordinal of the day on which each is judged: their own, where their dates are shifted."""
        return np.where(np.isnan(self._own_day), np.float32(as_of.toordinal()), self._own_day)

    def candidates(self, term: Term) -> list[int]:
        """The few concepts that could link to the term or rule it out."""
        by_id, by_general, by_word = self._concept_index
        if term.known:
            above = (by_general.get(general, ()) for general in terminology().lineage(term))
            return sorted(by_id.get(term.id, set()).union(*above))
        return _holding_all(by_word, essential_words(term.name, term.kind))

    def facts_about(self, concepts: Sequence[int]) -> tuple[Indexes, Indexes]:
        """The facts of these concepts, and for each fact the place of its concept among them."""
        chosen = np.asarray(concepts, np.intp)
        first, counts = self.bounds[chosen], self.bounds[chosen + 1] - self.bounds[chosen]
        places = np.repeat(np.arange(len(chosen)), counts)
        return np.arange(len(places)) + (first - counts.cumsum() + counts)[places], places

    def sentences_with(self, words: frozenset[str]) -> dict[str, list[int]]:
        """Each distinct sentence of a note that holds all these words, with the facts that quote it."""
        sentences, by_word = self._sentence_index
        return dict(sentences[number] for number in _holding_all(by_word, words))

    @cached_property
    def _concept_index(self) -> tuple[dict[str, set[int]], ...]:
        indexes: tuple[dict[str, set[int]], ...] = tuple(defaultdict(set) for _ in range(3))
        for number, concept in enumerate(self.concepts):
            meaning = resolve(concept)
            for index, keys in zip(
                indexes, (meaning.certain | meaning.possible, meaning.general, meaning.words), strict=True
            ):
                for key in keys:
                    index[key].add(number)
        return indexes

    @cached_property
    def _sentence_index(self) -> tuple[list[tuple[str, list[int]]], dict[str, set[int]]]:
        notes = [number for number, concept in enumerate(self.concepts) if concept.kind is Kind.NOTE]
        quoting = defaultdict(list)
        for index in self.facts_about(notes)[0].tolist():
            quoting[self.facts[index].quote].append(index)
        by_word = defaultdict(set)
        for number, sentence in enumerate(quoting):
            for key in keys_in(sentence):
                by_word[key].add(number)
        return list(quoting.items()), by_word


def _ordinals(days: Days | None) -> tuple[float, float]:
    return (days.earliest.toordinal(), days.latest.toordinal()) if days else (nan, nan)


def _record(fact: Fact, row: int, routes: Seen, specimens: Seen, results: Seen, units: Seen) -> tuple:
    value = fact.quantity
    return (
        row,
        STATUS_CODES[fact.status],
        fact.certain,
        fact.subject is Subject.FAMILY,
        fact.inpatient,
        bool(fact.quote),
        fact.recorded.toordinal() if fact.recorded else nan,
        fact.instant,
        _ordinals(fact.start),
        _ordinals(fact.end),
        (value.low, value.high, value.normal_low, value.normal_high) if value else _NO_VALUE,
        routes.setdefault(fact.route, len(routes)),
        specimens.setdefault(fact.specimen, len(specimens)),
        results.setdefault(fact.result, len(results)),
        units.setdefault(value.unit if value else "", len(units)),
    )


def _holding_all(index: dict[str, set[int]], words: frozenset[str]) -> list[int]:
    return sorted(set.intersection(*(index.get(word, set()) for word in words))) if words else []
