"""Which of a cohort's concepts a clause is about. The terminology says, unless a coordinator has corrected it."""

from typing import NamedTuple

from ml.deepenroll.clauses import Finding, Measure, Result
from ml.deepenroll.cohort import Cohort
from ml.language.linking import Link, link
from ml.language.terminology import Term
from ml.records import Kind


class Sought(NamedTuple):
    """A term, with the recorded names that also count as it and those that never do."""

    term: Term
    is_measured: bool = True
    also: tuple[str, ...] = ()
    never: tuple[str, ...] = ()

    @classmethod
    def by(cls, clause: Finding | Measure | Result) -> "Sought":
        return cls(clause.term, not isinstance(clause, Finding), clause.also, clause.never)

    def candidates(self, cohort: Cohort) -> list[int]:
        numbers = cohort.candidates(self.term)
        if self.also or self.never:
            numbers = sorted({*numbers, *cohort.named(self.also)} - {*cohort.named(self.never)})
        return [number for number in numbers if (cohort.concepts[number].kind is Kind.MEASUREMENT) == self.is_measured]

    def links(self, cohort: Cohort) -> dict[int, Link]:
        """By concept. A value counts only where it is surely of the analyte."""
        least = Link.YES if self.is_measured else Link.DOUBTFUL
        concepts = {number: cohort.concepts[number] for number in self.candidates(cohort)}
        found = {n: Link.YES if one.name in self.also else link(one, self.term) for n, one in concepts.items()}
        return {number: linked for number, linked in found.items() if linked >= least}
