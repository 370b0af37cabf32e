"""Screens one trial, or tries other criteria for it. This runs in the worker, which `schedule.py` keeps at it."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from threading import Lock
from typing import Any

import numpy as np
from django.db import transaction
from django.utils import timezone

from clinic_app.patients.cohorts import changed_since
from clinic_app.trials import flags
from clinic_app.trials.columns import Column, Difference, Links, columns_of, current_columns, differences
from clinic_app.trials.followed_cohort import FollowedCohort, Part
from clinic_app.trials.freshness import Inputs
from clinic_app.trials.models import Alignment, Cells, Comparison, Screening, Trial
from clinic_app.trials.results import NotScreened, Results, overrides_of, results_of, with_overrides
from clinic_app.trials.summaries import summarise
from ml.deepenroll import screening as model
from ml.deepenroll.check import matched
from ml.deepenroll.clauses import Finding, Measure, Result
from ml.deepenroll.planning.foresight import WORTH_COPYING_SHARE, foresee
from ml.deepenroll.planning.grid import Grid, arrivals, joined, moves_between
from ml.deepenroll.planning.trees import from_json, walk, with_trees
from ml.deepenroll.standings import Tier
from ml.deepenroll.trial import Trial as Protocol
from ml.errors import BadInput
from ml.language.linking import Link

MOST_LINKS_KEPT = 200
_everyone, _one_at_a_time = FollowedCohort(), Lock()


def screen_trial(trial: Trial, inputs: Inputs) -> None:
    """Results for criteria that were changed meanwhile are not kept."""
    with _one_at_a_time:
        screener, columns, stored = _Screener(trial, inputs), current_columns(trial), _results_if_any(trial)
        is_same = stored and stored.screening.version_number == trial.current.number and stored.columns == columns
        if stored and is_same and trial.attempted_on and not trial.error and screener.can_build_on(stored):
            grid, since = screener.brought_up_to_date(stored), stored.screening
        else:
            grid, since = screener.screened(trial.current.protocol(), columns), None
        now, overrides = timezone.now(), overrides_of(trial)
        shown, comparison = with_overrides(grid, columns, overrides), None
        if stored:
            grid.rows["since"][grid.places_of(shown.rows["patient"])] = arrivals(stored.grid, shown, now.timestamp())
        if stored and (change := _change_of_criteria(trial, stored, columns)):
            before = with_overrides(screener.brought_up_to_date(stored, look_ahead=False), stored.columns, overrides)
            comparison = Comparison(**change, **_compared(before, shown))
        criteria, packed = [asdict(replace(column, links=screener.links(column))) for column in columns], grid.packed()
        versions = {"version_number": trial.current.number, "corrections": trial.corrections}
        screening = Screening(trial=trial, finished_at=now, **versions, **asdict(inputs))
        flags.refresh(Results(screening, columns, grid, shown), since=since)
        with transaction.atomic():
            as_it_was = Trial.objects.filter(pk=trial.pk, requested_at=trial.requested_at)
            if not as_it_was.update(attempted_on=str(inputs), error=""):
                return
            screening.save()
            Cells(screening=screening, criteria=criteria, grid=packed).save()
            Alignment.objects.filter(trial=trial).delete()
            summarise(Results(screening, columns, grid, with_overrides(grid, columns, overrides_of(trial))))
            if comparison:
                comparison.save()


def answer_what_if(comparison: Comparison, inputs: Inputs) -> None:
    """Screens for real, so that the answer is what an amendment would give."""
    with _one_at_a_time:
        trial = comparison.trial
        screener, stored, overrides = _Screener(trial, inputs), results_of(trial), overrides_of(trial)
        changes = {change.id: change for change in (Difference(**fields) for fields in comparison.changes)}
        if {c.id: c.reading for c in stored.columns if c.id in changes} != {c.id: c.before for c in changes.values()}:
            raise BadInput("The criteria changed before this was tried. Ask again.")
        trees = {c.id: changes[c.id].tree if c.id in changes else c.own_tree for c in stored.columns}
        criteria = with_trees(
            [column.criterion for column in stored.columns],
            [from_json(tree) if tree else None for tree in trees.values()],
        )
        columns = columns_of(criteria, [pk for pk, tree in trees.items() if tree], [False] * len(criteria))
        tried = screener.screened(stored.protocol(), columns, look_ahead=False)
        before = with_overrides(screener.brought_up_to_date(stored, look_ahead=False), stored.columns, overrides)
        fields = _compared(before, with_overrides(tried, columns, overrides))
        Comparison.objects.filter(pk=comparison.pk).update(**fields)


class _Screener:
    def __init__(self, trial: Trial, inputs: Inputs) -> None:
        self.inputs, self.parts = inputs, _everyone.parts(inputs)
        self.watched = list(trial.cases.values_list("patient", flat=True))

    def can_build_on(self, stored: Results) -> bool:
        return (stored.screening.as_of, stored.screening.vocabulary) == (self.inputs.as_of, self.inputs.vocabulary)

    def brought_up_to_date(self, stored: Results, *, look_ahead: bool = True) -> Grid:
        """By the stored criteria. Unless the day has changed, only those whose records have are screened."""
        protocol = stored.protocol()
        if not self.can_build_on(stored):
            return self.screened(protocol, stored.columns, look_ahead=look_ahead)
        changed = changed_since(stored.screening.records_version)
        anew = self.screened(protocol, stored.columns, changed, look_ahead=look_ahead)
        return joined([stored.recorded.without(changed), anew])

    def screened(
        self,
        protocol: Protocol,
        columns: Sequence[Column],
        patient_ids: Collection[int] | None = None,
        *,
        look_ahead: bool = True,
    ) -> Grid:
        parts = self.parts if patient_ids is None else [part.among(patient_ids) for part in self.parts]
        return joined([self._screened_part(protocol, columns, part, look_ahead) for part in parts])

    def links(self, column: Column) -> Links:
        found = {}
        for path, clause in walk(column.criterion.tree):
            if isinstance(clause, Finding | Measure | Result):
                counts: Counter[tuple[str, bool]] = Counter()
                for part in self.parts:
                    for name, link, patients in matched(clause, part.cohort, part.rows):
                        counts[name, link is Link.YES] += patients
                found[path] = [(name, is_sure, count) for (name, is_sure), count in counts.most_common(MOST_LINKS_KEPT)]
        return found

    def _screened_part(self, protocol: Protocol, columns: Sequence[Column], part: Part, look_ahead: bool) -> Grid:
        criteria, as_of = [column.criterion for column in columns], self.inputs.as_of
        grid = Grid.blank(np.array([not column.ask_at_visit for column in columns], bool), len(part.rows))
        if not len(part.rows):
            return grid
        # The network's reading of a whole cohort is cached, and a copy of most of it would be read anew.
        is_most = len(part.rows) >= WORTH_COPYING_SHARE * len(part.cohort.people)
        screened = model.screen(
            protocol, part.cohort, as_of, None if is_most else part.rows.tolist(), criteria=criteria
        )
        kept = part.rows if is_most else slice(None)
        ages = (part.cohort.days(as_of) - part.cohort.born.mean(axis=1))[part.rows]
        grid.rows["patient"], grid.rows["age_days"], grid.rows["score"] = part.patient_ids, ages, screened.scores[kept]
        grid.rows["tier"], grid.rows["ceiling"] = screened.tiers[kept], screened.ceilings[kept]
        grid.standings[:], grid.attention[:] = screened.standings[kept], np.rint(100 * screened.attention[kept])
        if look_ahead:
            foresee(criteria, grid, part.cohort, part.rows, as_of, watched=grid.among(self.watched))
        return grid


def _results_if_any(trial: Trial) -> Results | None:
    try:
        return results_of(trial)
    except NotScreened:
        return None


def _change_of_criteria(trial: Trial, stored: Results, columns: Sequence[Column]) -> dict[str, Any]:
    """Empty if there was none."""
    cause, changes = Comparison.Cause.REREADING, differences(stored.columns, columns)
    if stored.screening.version_number != trial.current.number:
        cause = Comparison.Cause.AMENDMENT
    elif not changes:
        return {}
    elif stored.screening.corrections != trial.corrections:
        cause = Comparison.Cause.CORRECTION
    return {
        "trial": trial,
        "cause": cause,
        "version_number": trial.current.number,
        "changes": [asdict(difference) for difference in changes],
    }


def _compared(before: Grid, after: Grid) -> dict[str, Any]:
    moves = moves_between(before, after)
    return {
        "finished_at": timezone.now(),
        "before": before.counts,
        "after": after.counts,
        "gained": int((moves["before"] < Tier.POSSIBLE).sum()),
        "lost": int((moves["after"] < Tier.POSSIBLE).sum()),
        "moves": moves.tobytes(),
    }
