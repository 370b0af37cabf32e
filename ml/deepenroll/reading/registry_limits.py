"""The registry's own age and sex fields, which are criteria themselves and a check on how the text was read."""

import math
import re
from collections.abc import Iterator

from ml.deepenroll.clauses import DAYS_IN, Age, AllOf, IsSex, Limit, Node, Range, Unknown, Unless
from ml.deepenroll.trial import Trial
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
        matches = [_AGE.fullmatch(age) for age in (low, high)]
        limits = (Limit(float(found[1]), unit=(found[2] or "year").lower()) if found else None for found in matches)
        readable = all(found or not age for found, age in zip(matches, (low, high), strict=True))
        yield text, Age(Range(*limits)) if readable else Unknown(text, needs_value=True)
    if trial.sex in (Sex.FEMALE, Sex.MALE):
        yield f"Sex: {trial.sex}", IsSex(trial.sex)


def reconciled(trees: list[Node], limits: list[Node]) -> list[Node]:
    """An age or sex that contradicts the rest of the trial is for a subgroup or someone else, and rules nobody out."""
    needed = [part for tree in (*trees, *limits) for part in _conjuncts(tree)]
    ages = [part for part in needed if isinstance(part, Age)]
    sexes = {part for part in needed if isinstance(part, IsSex)}
    # A registry entry that gives ages but no sex is open to both.
    admits_both = len(sexes) > 1 or (bool(limits) and sexes.isdisjoint(limits))

    def softened(part: Node) -> Node:
        if isinstance(part, IsSex) and admits_both:
            return Unless((part, Unknown("the trial takes both sexes")))
        if isinstance(part, Age) and any(_are_apart(part.range, other.range) for other in ages):
            return Unless((part, Unknown("the trial also takes other ages")))
        return part

    return [AllOf(tuple(map(softened, tree.parts))) if isinstance(tree, AllOf) else softened(tree) for tree in trees]


def _conjuncts(tree: Node) -> tuple[Node, ...]:
    return tree.parts if isinstance(tree, AllOf) else (tree,)


def _are_apart(first: Range, second: Range) -> bool:
    def days(limit: Limit | None, default: float) -> float:
        return limit.value * DAYS_IN[limit.unit] if limit else default

    return max(days(first.low, 0), days(second.low, 0)) > min(days(first.high, math.inf), days(second.high, math.inf))
