"""The registry's own age and sex fields, which are criteria themselves and a check on how the text was read."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from ml.deepenroll.bounds import DAYS_IN, Limit, Range
from ml.deepenroll.clauses import Age, AllOf, Finding, IsSex, Measure, Node, Not, Unknown, Unless
from ml.deepenroll.trial import Trial
from ml.language.units import convert
from ml.language.words import with_plain_letters
from ml.records import Sex

_AGE = re.compile(rf"(\d{{1,5}}(?:\.\d+)?) ?({'|'.join(DAYS_IN)})?s?", re.I)
_NO_LIMIT = re.compile("n/?a|none|", re.I)


def registry_limits(trial: Trial) -> Iterator[tuple[str, Node]]:
    """The wording and the tree of each field that sets a limit."""
    low, high = (
        "" if _NO_LIMIT.fullmatch(age.strip()) else age.strip() for age in (trial.minimum_age, trial.maximum_age)
    )
    if low or high:
        text = f"Age {low} to {high}" if low and high else f"Age {low} or older" if low else f"Age {high} or younger"
        matches = [_AGE.fullmatch(with_plain_letters(age)) for age in (low, high)]
        limits = (Limit(float(found[1]), unit=(found[2] or "year").lower()) if found else None for found in matches)
        readable = all(found or not age for found, age in zip(matches, (low, high), strict=True))
        yield text, Age(Range(*limits)) if readable else Unknown(text, needs_value=True)
    if trial.sex in (Sex.FEMALE, Sex.MALE):
        yield f"Sex: {trial.sex}", IsSex(trial.sex)


def reconciled(trees: list[Node], limits: list[Node]) -> list[Node]:
    """A need that contradicts the rest of the trial is for a subgroup or someone else, and rules nobody out."""
    needed = [part for tree in (*trees, *limits) for part in _conjuncts(tree)]
    spans = [part for part in needed if isinstance(part, Age | Measure)]
    illnesses = {part.term for part in needed if isinstance(part, Finding) and not part.family and not part.window}
    sexes = {part for part in needed if isinstance(part, IsSex)}
    # A registry entry that gives ages but no sex is open to both.
    admits_both = len(sexes) > 1 or (bool(limits) and sexes.isdisjoint(limits))

    def softened(part: Node) -> Node:
        if isinstance(part, IsSex) and admits_both:
            return Unless((part, Unknown("the trial takes both sexes")))
        if isinstance(part, Age | Measure) and any(_are_apart(part, other) for other in spans):
            return Unless(
                (part, Unknown(f"the trial also takes other {'ages' if isinstance(part, Age) else 'values'}"))
            )
        if isinstance(part, Not) and any(part.parts[0] == Finding(term) for term in illnesses):
            return Unless((part, Unknown("the trial also needs it")))
        return part

    return [AllOf(tuple(map(softened, tree.parts))) if isinstance(tree, AllOf) else softened(tree) for tree in trees]


def _conjuncts(tree: Node) -> tuple[Node, ...]:
    return tree.parts if isinstance(tree, AllOf) else (tree,)


def _are_apart(first: Age | Measure, second: Age | Measure) -> bool:
    if replace(first, range=Range()) != replace(second, range=Range()):
        return False
    lows, highs = zip(_ends(first), _ends(second), strict=True)
    return max(lows) > min(highs)


def _ends(clause: Age | Measure) -> tuple[float, float]:
    """In days, or in the analyte's own unit. A multiple of a limit of normal is left open."""

    def size(limit: Limit | None, default: float) -> float:
        if not limit or limit.scale:
            return default
        if isinstance(clause, Age):
            return limit.value * DAYS_IN[limit.unit]
        return convert(limit.value, limit.unit, clause.term) or default

    return size(clause.range.low, -math.inf), size(clause.range.high, math.inf)
