"""The clause check turned on its side: many trials' criteria for one patient.

Each distinct clause is judged once, and only if the record touches its term. Like branches are then combined together,
from the leaves up.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

import numpy as np

from ml.deepenroll.check import Checked, judge, standing_until_asked, touches
from ml.deepenroll.clauses import Ask, Branch, Finding, Measure, Node, Remark, Result, Unknown
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import Criterion
from ml.deepenroll.judging.logic import combined, parts_of
from ml.deepenroll.judging.verdicts import ASK_AT_VISIT, TRUE, Occasion
from ml.language.terminology import Term
from ml.records import Person

Leaf = tuple[int, Node, bool]  # Its number, the clause, and whether its truth is in the patient's favour.


class Forest:
    def __init__(self, criteria: Sequence[Criterion]) -> None:
        self._numbers: dict[tuple, int] = {}
        self._heights: list[int] = []
        self._leaves: list[Leaf] = []
        self._alike: dict[tuple, tuple[Branch, bool, list[list[int]]]] = {}
        self._roots = np.array([self._number(criterion.tree, wanted=True) for criterion in criteria], np.intp)
        self._to_ask = np.array([number for number, one in enumerate(criteria) if one.ask_at_visit], np.intp)
        self._until_asked = np.array([standing_until_asked(criteria[number]) for number in self._to_ask], np.int8)
        groups = [self._alike[key] for key in sorted(self._alike)]
        self._steps = [(branch, wanted, np.array(numbers).T) for branch, wanted, numbers in groups]

        self._by_term: dict[Term, list[Leaf]] = defaultdict(list)
        self._always: list[Leaf] = []
        for leaf in self._leaves:
            if isinstance(clause := leaf[1], Finding | Measure | Result) and not clause.also:
                self._by_term[clause.term].append(leaf)
            elif not isinstance(clause, Unknown | Ask | Remark):
                self._always.append(leaf)
        self._untouched = np.zeros((2, len(self._heights)), np.int8)
        _judge_into(self._untouched, self._leaves, Occasion(Cohort([Person("")], []), date.today()))

    def check(self, patient: Cohort, as_of: date) -> Checked:
        """What `check` gives a cohort of one, as [criteria, 1]."""
        truths, reasons = found = self._untouched.copy()
        touched = [leaf for term, leaves in self._by_term.items() if touches(term, patient) for leaf in leaves]
        _judge_into(found, self._always + touched, Occasion(patient, as_of))
        for branch, wanted, numbers in self._steps:
            found[:, numbers[0]] = combined(branch, truths[numbers[1:]], reasons[numbers[1:]], wanted=wanted)
        truths, reasons = found[:, self._roots]
        asked = truths[self._to_ask]
        truths[self._to_ask], reasons[self._to_ask] = (
            np.where(abs(asked) < TRUE, self._until_asked, asked),
            ASK_AT_VISIT,
        )
        return Checked(truths[:, None], reasons[:, None])

    def _number(self, node: Node, *, wanted: bool) -> int:
        is_branch = isinstance(node, Branch)
        parts = parts_of(node, wanted=wanted) if isinstance(node, Branch) else []
        numbers = [self._number(part, wanted=favours) for part, favours in parts]
        shape = (type(node).__name__, len(parts), getattr(node, "count", 0), wanted)
        key = (*shape, *numbers) if is_branch else (node, wanted)
        if key not in self._numbers:
            number = self._numbers[key] = len(self._heights)
            self._heights.append(max((self._heights[part] + 1 for part in numbers), default=0))
            if isinstance(node, Branch):
                self._alike.setdefault((self._heights[number], *shape), (node, wanted, []))[2].append(
                    [number, *numbers]
                )
            else:
                self._leaves.append((number, node, wanted))
        return self._numbers[key]


def _judge_into(found: np.ndarray, leaves: Sequence[Leaf], occasion: Occasion) -> None:
    for number, clause, wanted in leaves:
        verdict = judge(clause, occasion, wanted=wanted)
        found[0, number], found[1, number] = verdict.truth[0], verdict.reason[0]
