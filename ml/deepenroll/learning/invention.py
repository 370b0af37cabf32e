"""Invented records for training. Simulated cohorts hold few of the things that criteria ask about; these hold many."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import groupby
from random import Random

from ml.language.notes import read_note
from ml.language.terminology import Term, terminology
from ml.records import Concept, Days, Fact, Kind, Person, Quantity, Sex, Status, Subject

_SENTENCES = {
    Kind.CONDITION: (
        "Presents with {}.",
        "Past medical history is significant for {} and {}.",
        "The patient was recently diagnosed with {}.",
        "Admitted last week with {}, complicated by {}.",
        "Known {}, followed in clinic.",
        "Examination and tests show {}.",
        "Denies {} or {}.",
        "There is no history of {}.",
        "Mother had {}.",
    ),
    Kind.MEDICATION: ("Takes {} daily.", "Current medications are {} and {}.", "Stopped {} last year.", "Not on {}."),
    Kind.PROCEDURE: ("Underwent {} two years ago.", "Status post {}.", "Had {} last month.", "No prior {}."),
    Kind.MEASUREMENT: ("Today's {} is 42.",),
    Kind.ALLERGY: ("Allergic to {}.",),
}


def cases_by_term() -> dict[str, list[Term]]:
    """For each term's id, itself and all that is a case of it."""
    cases = defaultdict(list)
    for term in terminology():
        for general in sorted(terminology().lineage(term)):
            cases[general].append(term)
    return cases


class Inventor:
    """Draws what the given criteria mention, or something that is a case of it, in the words that they use."""

    def __init__(self, criteria: Sequence[str], today: date, random: Random) -> None:
        self._today, self._random = today, random
        spellings: dict[Term, list[str]] = defaultdict(list)
        for criterion in criteria:
            for mention in terminology().mentions(criterion):
                spellings[mention.term].append(criterion[mention.start : mention.end])
        self._spellings, self._cases = spellings, cases_by_term()
        # Rare terms get more than their share.
        self._terms = [term for term, seen in spellings.items() for _ in range(round(len(seen) ** 0.6))]

    def records(self, count: int) -> tuple[list[Person], list[Fact]]:
        """Half are coded, and half are notes."""
        people: list[Person] = []
        facts: list[Fact] = []
        for number in range(count if self._terms else 0):
            born = Days.on(self._today - timedelta(self._random.randint(365, 90 * 365)))
            sex = self._random.choice((Sex.FEMALE, Sex.MALE))
            people.append(person := Person(f"invented-{number}", sex=sex, born=born, as_of=self._today))
            facts += self._noted(person) if number % 2 else self._coded(person)
        return people, facts

    def _coded(self, person: Person) -> Iterator[Fact]:
        days = [self._today - timedelta(int(10 ** self._random.uniform(0.5, 3.5))) for _ in range(6)]
        for term in self._drawn(person, self._random.randint(2, 30)):
            day = self._random.choice(days)
            fact = Fact(person.id, Concept(term.kind, self._name(term)), start=Days.on(day), visit=str(day))
            if term.kind is Kind.MEASUREMENT:
                value = 4 ** self._random.uniform(-1, 1) * (term.normal_high or term.normal_low or 10)
                yield replace(fact, quantity=Quantity(value, value, term.unit, term.normal_low, term.normal_high))
            else:
                ended = replace(fact, status=Status.ENDED, end=fact.start)
                others = (ended, replace(fact, status=Status.ABSENT), replace(fact, subject=Subject.FAMILY))
                yield self._random.choices((fact, *others), (12, 3, 1, 1))[0]

    def _noted(self, person: Person) -> Sequence[Fact]:
        sentences, terms = [], sorted(self._drawn(person, self._random.randint(3, 14)), key=lambda term: term.kind)
        for kind, group in groupby(terms, lambda term: term.kind):
            names = [self._name(term) for term in group]
            while names:
                wording = self._random.choice([one for one in _SENTENCES[kind] if one.count("{}") <= len(names)])
                sentences.append(wording.format(*(names.pop() for _ in range(wording.count("{}")))))
        return read_note(" ".join(sentences), patient=person.id, written=self._today).facts

    def _drawn(self, person: Person, most: int) -> list[Term]:
        """None is a case of another or of the other sex, so that a record does not contradict itself."""
        drawn: list[Term] = []
        for term in self._random.choices(self._terms, k=most):
            if term.broad or self._random.random() < 0.4:
                term = self._random.choice(self._cases.get(term.id) or [term])
            overlaps = any(terminology().is_a(term, other) or terminology().is_a(other, term) for other in drawn)
            drawn += [term] * (not overlaps and term.sex in (None, person.sex))
        return drawn

    def _name(self, term: Term) -> str:
        return self._random.choice([term.name, *self._spellings.get(term, ())[:5]])
