"""Correcting how a criterion was read, and trying out other criteria."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, replace

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.patients.models import Concept
from clinic_app.trials.actions.trials import put_first_in_line, screen_again
from clinic_app.trials.columns import Column, Difference, Tree
from clinic_app.trials.models import Comparison, Criterion, Trial
from clinic_app.trials.results import Results
from ml.deepenroll.clauses import Node
from ml.deepenroll.planning.editing import Values, edited
from ml.deepenroll.planning.trees import own_tree, to_json, walk
from ml.errors import BadInput

WHAT_IFS_KEPT = 20
MOST_WAITING = 5
STILL_SCREENING = "This criterion has changed since you opened it. Load it again once the trial has been screened."


def correct_criterion(*, results: Results, column: Column, values: Values, reading: str | None, by: User) -> bool:
    """`reading` is the one that they edited, so that nobody overwrites a colleague. Returns whether it changed."""
    if reading not in (None, column.reading):
        raise BadInput(STILL_SCREENING)
    return _set_tree(results, column, to_json(own_tree(_edited(column, values))), by)


def restore_criterion(*, results: Results, column: Column, by: User) -> bool:
    return _set_tree(results, column, None, by)


def ask_what_if(*, results: Results, values: Mapping[int, Values], dropped: Collection[int], by: User) -> Comparison:
    """`values` are by criterion. Nothing about the trial changes."""
    changes = [Difference(c.id, c.code, c.text, c.reading, "", None) for c in map(results.column, set(dropped))]
    for column in map(results.column, values.keys() - set(dropped)):
        try:
            tried = replace(column.criterion, tree=_edited(column, values[column.id]))
        except BadInput as refusal:
            raise BadInput(f"{column.code}: {refusal}") from refusal
        if (tree := to_json(own_tree(tried.tree))) != column.own_tree:
            changes.append(Difference(column.id, column.code, column.text, column.reading, tried.reading(), tree))
    if not changes:
        raise BadInput("Change a limit or drop a criterion first.")
    with transaction.atomic():
        results.trial.lock()
        what_ifs = results.trial.comparisons.filter(cause=Comparison.Cause.WHAT_IF)
        if what_ifs.filter(finished_at__isnull=True).count() >= MOST_WAITING:
            raise BadInput(f"{MOST_WAITING} what-ifs are already waiting for this trial. Let them finish first.")
        what_ifs.filter(pk__in=list(what_ifs.values_list("pk", flat=True)[WHAT_IFS_KEPT - 1 :])).delete()
        return results.trial.comparisons.create(
            cause=Comparison.Cause.WHAT_IF,
            version_number=results.screening.version_number,
            changes=[asdict(change) for change in sorted(changes, key=lambda one: results.column(one.id).index)],
            by=by,
        )


def _edited(column: Column, values: Values) -> Node:
    def linked_in(tree: Node) -> set[str]:
        return {name for _, node in walk(tree) for name in getattr(node, "also", ())}

    tree = edited(column.criterion, values)
    for name in linked_in(tree) - linked_in(column.criterion.tree):
        if not Concept.objects.filter(name=name).exists():
            raise BadInput(f"No record has anything named “{name[:60]}”. Choose one of the names that are offered.")
    return tree


@transaction.atomic
def _set_tree(results: Results, column: Column, tree: Tree | None, by: User) -> bool:
    results.trial.lock()
    row = Criterion.objects.get(pk=column.id)
    if (row.tree, row.text) != (column.own_tree, column.source_text):
        raise BadInput(STILL_SCREENING)
    row.correction, row.needs_check = None if tree == row.as_read else tree, False
    if is_changed := row.tree != column.own_tree:
        row.corrected_by, row.corrected_at = by, timezone.now()
        Trial.objects.filter(pk=row.trial_id).update(corrections=F("corrections") + 1)
        screen_again(trial=results.trial)
        put_first_in_line(trial=results.trial)
        audit.record(audit.Action.CHANGED, f"{row} of trial {row.trial_id}", by=by)
    row.save()
    return is_changed
