"""Invented records for training. Simulated cohorts hold few of the things that criteria ask about; these hold many."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from random import Random

from ml.deepenroll.criteria import Criterion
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


class Inventor:
    """Draws what the given criteria mention, or something that is a case of it, in the words that they use."""

    def __init__(self, criteria: Sequence[Criterion], today: date, random: Random) -> None:
        self._today, self._random = today, random
        spellings: dict[Term, list[str]] = defaultdict(list)
        for criterion in criteria:
            for mention in terminology().mentions(criterion.text):
                spellings[mention.term].append(criterion.text[mention.start : mention.end])
        self._spellings, self._cases = spellings, defaultdict(list)
        for term in terminology():
            for general in sorted(terminology().lineage(term)):
                self._cases[general].append(term)
        # Rare terms get more than their share.
        self._terms = [term for term, seen in spellings.items() for _ in range(round(len(seen) ** 0.6))]

    def records(self, count: int) -> tuple[list[Person], list[Fact]]:
        """Half are coded, and half are notes."""
        people: list[Person] = []
        facts: list[Fact] = []
        for number in range(count):
            born = Days.on(self._today - timedelta(self._random.randint(365, 90 * 365)))
            person = Person(f"invented-{number}", sex=self._random.choice((Sex.FEMALE, Sex.MALE)), born=born)
            people.append(replace(person, as_of=self._today))
            facts += self._noted(person.id) if number % 2 else self._coded(person.id)
        return people, facts

    def _coded(self, patient: str) -> Iterator[Fact]:
        days = [self._today - timedelta(int(10 ** self._random.uniform(0.5, 3.5))) for _ in range(6)]
        for term in self._random.choices(self._terms, k=self._random.randint(2, 30)):
            day = self._random.choice(days)
            fact = Fact(patient, Concept(term.kind, self._name(term)), start=Days.on(day), visit=str(day))
            if term.kind is Kind.MEASUREMENT:
                value = self._random.uniform(0.5, 2) * (term.normal_high or term.normal_low or 10)
                yield replace(fact, quantity=Quantity(value, value, term.unit))
            else:
                ended = replace(fact, status=Status.ENDED, end=fact.start)
                others = (ended, replace(fact, status=Status.ABSENT), replace(fact, subject=Subject.FAMILY))
                yield self._random.choices((fact, *others), (12, 3, 1, 1))[0]

    def _noted(self, patient: str) -> Sequence[Fact]:
        sentences = []
        for term in self._random.choices(self._terms, k=self._random.randint(2, 10)):
            other = self._random.choice([each for each in self._terms if each.kind is term.kind])
            sentences.append(self._random.choice(_SENTENCES[term.kind]).format(self._name(term), self._name(other)))
        return read_note(" ".join(sentences), patient=patient, written=self._today).facts

    def _name(self, term: Term) -> str:
        if term.broad or self._random.random() < 0.4:
            term = self._random.choice(self._cases.get(term.id) or [term])
        return self._random.choice([term.name, *self._spellings.get(term, ())[:5]])
