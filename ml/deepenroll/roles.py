"""What part each criterion plays in its trial."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ml.deepenroll import clauses
from ml.deepenroll.clauses import Node
from ml.deepenroll.columns import Flags
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.walks import clauses_in, nodes_in

_NUMBER = re.compile(r"(?<![\w.])\d")


class Roles:
    """The C criteria of T trials, one trial after another. Each flag is [C]."""

    def __init__(self, trials: Sequence[Sequence[Criterion]]) -> None:
        self.criteria = [criterion for trial in trials for criterion in trial]
        self.trial_count, self.bounds = len(trials), np.cumsum([0, *map(len, trials)])
        self.trials = np.repeat(np.arange(len(trials)), np.diff(self.bounds))

        def flags(test: Callable[[Criterion], object]) -> Flags:
            return np.array([bool(test(criterion)) for criterion in self.criteria], bool)

        self.counted = flags(lambda one: not one.ask_at_visit)
        self.prohibiting = flags(_prohibits)
        self.demographic = flags(lambda one: all(isinstance(c, _DEMOGRAPHIC) for c in clauses_in(one.tree)))
        self.written = self.counted & flags(lambda one: one.span and not isinstance(one.tree, clauses.Remark))
        # As "healthy and free of mental illness" does. That a record has something it names may be good or bad.
        self.mixed = ~self.prohibiting & flags(lambda one: any(isinstance(n, clauses.Not) for n in nodes_in(one.tree)))
        self.barring = self.counted & ~self.demographic & self.prohibiting
        self.needed = self.counted & ~self.demographic & ~self.prohibiting
        self.conditional = flags(lambda one: isinstance(one.tree, clauses.IfThen))
        self.presumable = self.counted & ~self.mixed & flags(lambda one: not _turns_on_a_value(one.tree))

    def total(self, values: NDArray, chosen: Flags) -> NDArray[np.float32]:
        """From [C, patients] to [T, patients], summed over each trial's chosen criteria."""
        columns = chosen.nonzero()[0]
        marks = np.ones(len(columns), np.float32), np.arange(len(columns)), np.searchsorted(columns, self.bounds)
        return sparse.csr_array(marks, (self.trial_count, len(columns))) @ values[columns]

    def count(self, chosen: Flags) -> NDArray[np.float32]:
        """[T, 1]"""
        return np.bincount(self.trials[chosen], minlength=self.trial_count).astype(np.float32)[:, None]

    def highest(self, values: NDArray, chosen: Flags, initial: float) -> NDArray:
        """As `total`, for the maximum."""
        highest = np.full((self.trial_count, values.shape[1]), initial, values.dtype)
        trials, firsts = np.unique(self.trials[chosen], return_index=True)
        highest[trials] = np.maximum(initial, np.maximum.reduceat(values[chosen], firsts))
        return highest


_DEMOGRAPHIC = clauses.Age | clauses.IsSex | clauses.Remark


def _prohibits(criterion: Criterion) -> bool:
    """As an exclusion does, and an inclusion such as "no prior chemotherapy"."""
    parts = criterion.tree.parts if isinstance(criterion.tree, clauses.AllOf) else (criterion.tree,)
    return criterion.kind == "exclusion" or all(isinstance(part, clauses.Not | clauses.Unless) for part in parts)


def _turns_on_a_value(tree: Node) -> bool:
    """A number that was read as an age, a period or a grade has been checked. One among unread words has not."""
    return any(map(_NUMBER.search, _unread(tree))) or any(
        isinstance(clause, clauses.Measure | clauses.Result)
        or (isinstance(clause, clauses.Unknown) and clause.needs_value)
        for clause in clauses_in(tree)
    )


def _unread(tree: Node) -> Iterator[str]:
    for node in nodes_in(tree):
        match node:
            case clauses.Unknown(text=words) | clauses.Qualified(words=words):
                yield words
            case clauses.Finding():
                yield from (*node.qualifiers, *[node.term.name] * (not node.term.known))
