"""What a clause on a finding asks of a record, apart from its exact words. Many trials' clauses ask the same."""

from typing import NamedTuple

from ml.deepenroll.clauses import Finding, Ladder, Tense, Window
from ml.deepenroll.judging.links import Sought
from ml.deepenroll.qualifiers import qualifier_named
from ml.deepenroll.rules import is_listed
from ml.language.terminology import Term
from ml.records import Kind


class Asked(NamedTuple):
    sought: Sought
    tense: Tense = Tense.PLAIN
    window: Window = Window()
    family: bool = False
    is_ever: bool = False
    count: int = 1
    narrowed_by: frozenset[str] = frozenset()  # Qualifiers' names; "severe", "grade", "dose"; "" for unknown words.

    @classmethod
    def by(cls, clause: Finding) -> "Asked":
        names = {known.name if (known := qualifier_named(words)) else "" for words in clause.qualifiers}
        if grade := clause.grade:
            names.add("severe" if (grade.scale, grade.low, grade.high) == (Ladder.SEVERITY, 3, None) else "grade")
        if clause.dose:
            names.add("dose")
        is_ever = clause.tense is Tense.EVER or clause.count > 1 or _means_ever(clause)
        window = clause.window or Window()
        return cls(Sought.by(clause), clause.tense, window, clause.family, is_ever, clause.count, frozenset(names))

    @property
    def term(self) -> Term:
        return self.sought.term

    @property
    def is_narrowed(self) -> bool:
        return bool(self.narrowed_by - {"suspected"})

    @property
    def is_understood(self) -> bool:
        return "" not in self.narrowed_by

    @property
    def is_suspected(self) -> bool:
        return "suspected" in self.narrowed_by

    @property
    def is_planned(self) -> bool:
        return "planned" in self.narrowed_by

    @property
    def is_about_now(self) -> bool:
        """ "For at least a year" is about now as well, but "within a year" is not."""
        return not self.is_ever and self.window.most_days is None


def _means_ever(clause: Finding) -> bool:
    term = clause.term
    is_done_once = term.kind is Kind.PROCEDURE and term.lapse_days is None
    is_event = is_listed(term, "events") and not clause.is_acute
    return clause.tense is Tense.PLAIN and (is_done_once or is_event or term.kind is Kind.ALLERGY)
