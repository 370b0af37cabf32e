"""What a clause on a finding asks of a record, apart from its exact words and days. Many clauses ask the same."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ml.deepenroll.bounds import Grade, Ladder, Range, Tense, Window
from ml.deepenroll.clauses import Finding
from ml.deepenroll.judging.links import Sought
from ml.deepenroll.qualifiers import Qualifier, qualifier_named
from ml.deepenroll.rules import is_listed, rules
from ml.language.terminology import Term, essential_words
from ml.records import Kind

CLAUSES_KEPT = 200_000  # Those of about 10,000 trials.
_SEVERE = (Ladder.SEVERITY, 3, None)


@dataclass(frozen=True, eq=False)
class Asked:
    """Clauses that ask the same share one of these, so that work is remembered by its identity."""

    sought: Sought
    excepting: tuple[Term, ...]
    family: bool
    count: int
    tense: Tense
    is_ever: bool
    is_about_now: bool  # "For at least a year" is about now as well, but "within a year" is not.
    is_history: bool  # Only something that began well before today would do.
    has_window: bool
    is_understood: bool
    is_no_wider: bool  # Words that were not understood only narrow it, so whoever lacks the term lacks this.
    may_be_no_need: bool  # Words that were not understood may make it a limit, a plan, a remark or a test.
    is_suspected: bool
    is_planned: bool
    narrowed_by: str  # The name of its one qualifier, "severe", "several", or nothing.

    @property
    def term(self) -> Term:
        return self.sought.term


class Narrowing(NamedTuple):
    grade: Grade | None
    dose: Range | None
    qualifiers: tuple[Qualifier, ...]
    unread: frozenset[frozenset[str]]  # The words of each qualifier that was not understood.


_shared = lru_cache(maxsize=CLAUSES_KEPT)(Asked)


@lru_cache(maxsize=CLAUSES_KEPT)
def asked_by(clause: Finding) -> tuple[Asked, Narrowing]:
    named = {words: qualifier_named(words) for words in clause.qualifiers}
    known = {qualifier.name: qualifier for qualifier in named.values() if qualifier}
    is_suspected, is_planned = bool(known.pop("suspected", None)), bool(known.pop("planned", None))
    unread = frozenset(essential_words(words, clause.term.kind) for words, found in named.items() if not found)
    grade, window = clause.grade, clause.window or Window()
    names = [*known, *["several"] * bool(unread or clause.dose or is_planned)]
    if grade:
        names.append("severe" if (grade.scale, grade.low, grade.high) == _SEVERE else "several")
    is_ever = clause.tense is Tense.EVER or clause.count > 1 or _means_ever(clause)
    asked = _shared(
        Sought.by(clause),
        clause.excepting,
        clause.family,
        clause.count,
        clause.tense,
        is_ever,
        is_about_now=not is_ever and window.most_days is None,
        is_history=clause.tense is Tense.EVER or (window.least_days or 0) >= rules("clinical")["denial_days"],
        has_window=bool(clause.window),
        is_understood=not unread,
        is_no_wider=all(map(_only_narrows, clause.unread)),
        may_be_no_need=_may_be_no_need(clause),
        is_suspected=is_suspected,
        is_planned=is_planned,
        narrowed_by="several" if len(names) > 1 else "".join(names),
    )
    return asked, Narrowing(grade, clause.dose, tuple(known.values()), unread)


def _only_narrows(words: str) -> bool:
    clinical = rules("clinical")
    return bool(re.fullmatch(clinical["only_narrowing"], words, re.I)) and not re.search(
        clinical["may_widen"], words, re.I
    )


def _may_be_no_need(clause: Finding) -> bool:
    """A treatment among such words is about as often limited, offered or forbidden as it is needed."""
    unread = " ".join(clause.unread)
    if clause.term.kind is not Kind.CONDITION:
        return bool(unread)
    return bool(re.search(rules("clinical")["no_need"], unread, re.I))


def _means_ever(clause: Finding) -> bool:
    term = clause.term
    is_done_once = term.kind is Kind.PROCEDURE and term.lapse_days is None
    is_event = is_listed(term, "events") and not clause.is_acute
    return clause.tense is Tense.PLAIN and (is_done_once or is_event or term.kind is Kind.ALLERGY)
