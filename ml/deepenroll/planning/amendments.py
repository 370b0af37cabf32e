"""Which criterion of an amended trial is which, and what becomes of a correction when its criterion changes."""

import re
from collections.abc import Sequence
from dataclasses import is_dataclass, replace
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from ml.deepenroll.clauses import Node
from ml.deepenroll.planning.trees import vars_of
from ml.deepenroll.walks import clauses_in
from ml.language.terminology import Term

LEAST_LIKENESS = 0.6


class Wording(NamedTuple):
    kind: str
    text: str
    tree: Node


def counterparts(old: Sequence[Wording], new: Sequence[Wording]) -> list[int | None]:
    """For each new criterion, the place of the old one that it continues. Of equals, the earlier is taken.

    A reworded criterion must be about the same things: "ALT above 90" does not continue "AST above 90".
    """
    found: list[int | None] = [None] * len(new)
    free = dict(enumerate(old))
    for place, wording in enumerate(new):
        same = (n for n, other in free.items() if other.kind == wording.kind and is_same_text(other.text, wording.text))
        if (number := next(same, None)) is not None:
            found[place] = number
            del free[number]
    unmatched = [place for place, number in enumerate(found) if number is None]
    pairs = ((-_likeness(free[number], new[place]), number, place) for place in unmatched for number in free)
    for unlikeness, number, place in sorted(pairs):
        if -unlikeness >= LEAST_LIKENESS and number in free and found[place] is None:
            found[place] = number
            del free[number]
    return found


def is_same_text(first: str, second: str) -> bool:
    """Letter case, line breaks and a closing full stop make no amendment."""
    return first == second or _words(first) == _words(second)


def merged(base: Any, corrected: Any, reread: Any) -> Any:
    """A three-way merge of trees: what was corrected in `base`, carried over to its new reading.

    Where both changed the same thing, the new reading stands.
    """
    if reread in (base, corrected):
        return corrected
    if corrected == base:
        return reread
    versions = base, corrected, reread
    if len({type(each) for each in versions}) == 1:
        if isinstance(base, tuple) and len({len(each) for each in versions}) == 1:
            return tuple(map(merged, *versions))
        is_about_the_same = getattr(base, "term", None) == getattr(reread, "term", None)
        if is_dataclass(base) and not isinstance(base, Term) and is_about_the_same:
            by_field = {name: [getattr(each, name) for each in versions] for name in vars_of(base)}
            return replace(reread, **{name: merged(*each) for name, each in by_field.items()})
    return reread


def _words(text: str) -> list[str]:
    return re.findall(r"\w+(?:\.\d+)?|[^\w\s\\]", text.lower().rstrip(" .;"))


def _subjects(tree: Node) -> set[str]:
    return {clause.term.id if hasattr(clause, "term") else type(clause).__name__ for clause in clauses_in(tree)}


def _likeness(old: Wording, new: Wording) -> float:
    before, after = _subjects(old.tree), _subjects(new.tree)
    if old.kind != new.kind or before.isdisjoint(after):
        return 0
    in_words = SequenceMatcher(a=_words(old.text), b=_words(new.text), autojunk=False).ratio()
    is_same_subject = before == after and before.isdisjoint({"Unknown", "Ask", "Remark"})
    return LEAST_LIKENESS + (1 - LEAST_LIKENESS) * in_words if is_same_subject else in_words
