"""Every patient's facts as columns sorted by concept, so that a clause is checked for everyone at once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import date
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ml.deepenroll.columns import Coded, Columns, Indexes, ordinals, ranges
from ml.language.resolving import resolve
from ml.language.site_linking import site_ids
from ml.language.terminology import Term, terminology, words_of
from ml.language.words import keys_in
from ml.records import Fact, Kind, Person, Sex

SEX_CODES = {sex: code for code, sex in enumerate(Sex)}


class Cohort(Columns):
    """People, and their facts in the order of `concepts`. Facts about anyone else are left out.

    `sex`, `dead` and `born` are [patients]; like `start`, `born` gives the earliest and the latest day. Columns that
    are passed in are taken over, and sorted one at a time so that memory never holds them twice.
    """

    def __init__(self, people: Sequence[Person], facts: Iterable[Fact] | Columns) -> None:
        self.people = tuple(people)
        if not isinstance(facts, Columns):
            facts = Columns.of_facts(facts, {person.id: row for row, person in enumerate(self.people)})
        counts = np.bincount(facts.concept.codes)
        used = counts.nonzero()[0]
        self.concepts = tuple(facts.concept.distinct[code] for code in used.tolist())
        self.bounds = np.append(0, counts[used].cumsum())  # Concept i has facts bounds[i]:bounds[i + 1].
        order = _sorting(facts.concept.codes)
        for column in fields(Columns):
            setattr(self, column.name, vars(facts).pop(column.name)[order])
        self.concept = Coded(np.repeat(np.arange(len(used), dtype=np.int32), counts[used]), self.concepts)

        self.sex = np.array([SEX_CODES[person.sex] for person in self.people], np.int8)
        self.dead = np.array([person.dead for person in self.people], bool)
        self.born = np.array([ordinals(person.born) for person in self.people], np.float32).reshape(-1, 2)
        self._own_day = np.array([person.as_of and person.as_of.toordinal() for person in self.people], np.float32)
        self._last_alone: tuple[int, Cohort] | None = None

    def facts_at(self, indexes: Indexes) -> list[Fact]:
        """Made anew from the columns, at about 10 µs each: for evidence, and not for whole cohorts."""
        return [self.fact(index, self.people[self.row[index]].id) for index in indexes.tolist()]

    def only(self, rows: ArrayLike) -> "Cohort":
        """A cohort of these patients, in this order. The cost grows with their facts, and not with the cohort's."""
        facts, places = self._facts_by_row(rows)
        columns = self.taken(facts)
        columns.row = places.astype(np.int32)
        return Cohort([self.people[row] for row in np.asarray(rows).tolist()], columns)

    def alone(self, row: int) -> "Cohort":
        """A cohort of that one patient. The last is kept, because their criteria are assessed one after another."""
        if len(self.people) == 1:
            return self
        last = self._last_alone
        if not last or last[0] != row:
            last = self._last_alone = row, self.only([row])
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
        by_words = _holding_all(by_word, words_of(term))
        by_site = [by_id[site_id] for site_id in site_ids(term) if site_id in by_id]
        return sorted(set(by_words).union(*by_site)) if by_site else by_words

    @cached_property
    def words(self) -> frozenset[str]:
        """Every word of every concept's name and every sentence."""
        return frozenset({*self._concept_index[2], *self._sentence_index[2]})

    def named(self, names: Iterable[str]) -> list[int]:
        """The concepts that have exactly these names."""
        return [number for name in names for number in self._name_index.get(name, ())]

    def facts_about(self, concepts: Sequence[int]) -> tuple[Indexes, Indexes]:
        """The facts of these concepts, and for each fact the place of its concept among them."""
        chosen = np.asarray(concepts, np.intp)
        return ranges(self.bounds[chosen], self.bounds[chosen + 1])

    def sentences_with(self, words: frozenset[str]) -> dict[str, Indexes]:
        """Each distinct sentence of a note that holds all these words, with the facts that quote it."""
        facts, bounds, by_word = self._sentence_index
        found = (facts[bounds[number] : bounds[number + 1]] for number in _holding_all(by_word, words))
        return {self.quote.at(quoting[0]): quoting for quoting in found}

    def _facts_by_row(self, rows: ArrayLike) -> tuple[Indexes, Indexes]:
        chosen, (order, bounds) = np.asarray(rows, np.intp), self._row_index
        positions, places = ranges(bounds[chosen], bounds[chosen + 1])
        return order[positions].astype(np.intp), places

    @cached_property
    def _row_index(self) -> tuple[NDArray[np.int32], Indexes]:
        counts = np.bincount(self.row, minlength=len(self.people))
        return _sorting(self.row).astype(np.int32), np.append(0, counts.cumsum())

    @cached_property
    def _name_index(self) -> dict[str, list[int]]:
        index = defaultdict(list)
        for number, concept in enumerate(self.concepts):
            index[concept.name].append(number)
        return index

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
    def _sentence_index(self) -> tuple[Indexes, Indexes, dict[str, set[int]]]:
        """The facts that are sentences, grouped by their text; where each group begins; and the groups by word."""
        notes = [number for number, concept in enumerate(self.concepts) if concept.kind is Kind.NOTE]
        facts = self.facts_about(notes)[0]
        facts = facts[_sorting(self.quote.codes[facts])]
        codes, firsts = np.unique(self.quote.codes[facts], return_index=True)
        by_word = defaultdict(set)
        for number, code in enumerate(codes.tolist()):
            for key in keys_in(self.quote.distinct[code]):
                by_word[key].add(number)
        return facts, np.append(firsts, len(facts)), by_word


def _sorting(codes: NDArray[np.int32]) -> Indexes:
    """A stable order. Numpy sorts by radix, which is several times quicker, only where numbers fit in 16 bits."""
    return np.argsort(codes.astype(np.min_scalar_type(codes.max(initial=0))), kind="stable")


def _holding_all(index: dict[str, set[int]], words: frozenset[str]) -> list[int]:
    return sorted(set.intersection(*(index[word] for word in words))) if words and index.keys() >= words else []
