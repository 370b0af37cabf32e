"""The job that imports files of trials."""

from collections import Counter
from collections.abc import Sequence

from django.db import transaction
from django.urls import reverse

from clinic_app.accounts.models import User
from clinic_app.files.sources import Skipped
from clinic_app.jobs.kinds import Outcome, Receipt, Run
from clinic_app.trials import actions
from clinic_app.trials.actions import Change
from clinic_app.trials.formats import read_trials
from clinic_app.trials.models import Trial
from ml.deepenroll.trial import Trial as Protocol
from ml.errors import BadInput

TRIALS_PER_TRANSACTION = 25


def import_trials(run: Run) -> Receipt:
    """Everything is read before anything is stored, so that a damaged file leaves nothing behind."""
    protocols, skipped = _read(run)
    if not protocols:
        why = f"{skipped[0].name}: {skipped[0].why}" if skipped else "There were no files."
        raise BadInput(f"No trial was found. {why}")
    changes: Counter[Change] = Counter()
    outcomes, read = [], len(protocols) + len(skipped)
    team = User.objects.filter(pk__in=run.job.arguments["team"])
    for start in range(0, len(protocols), TRIALS_PER_TRANSACTION):
        run.report(0.3 + 0.7 * start / len(protocols), f"Storing {len(protocols):,} trials")
        with transaction.atomic():
            for protocol in protocols[start : start + TRIALS_PER_TRANSACTION]:
                try:
                    trial, change = actions.store_imported(protocol=protocol, by=run.job.by, team=team)
                except BadInput as refusal:
                    skipped.append(Skipped(protocol.id, str(refusal)))
                else:
                    changes[change] += 1
                    outcomes.append(_outcome(trial, change, protocol))
    counts = {"read": read, **{c.value: changes[c] for c in Change}, "skipped": len(skipped)}
    return receipt_of(counts, [*outcomes, *(Outcome(s.name, s.why, is_problem=True) for s in skipped)])


def receipt_of(counts: dict[str, int], outcomes: Sequence[Outcome]) -> Receipt:
    """It leads to the trial if there is just one, and otherwise to the list."""
    urls = [outcome.url for outcome in outcomes if outcome.url]
    if len(urls) == 1:
        return Receipt(counts, outcomes, urls[0], "Open the trial")
    return Receipt(counts, outcomes, reverse("trials:list"), "See trials")


def warning_if_typed_text_went(trial: Trial, change: Change) -> str:
    if change is Change.UPDATED and (replaced := trial.versions.all()[1]).is_typed:
        return f"It replaces what was typed here, which is kept as {replaced}."
    return ""


def _read(run: Run) -> tuple[list[Protocol], list[Skipped]]:
    protocols: dict[str, Protocol] = {}
    skipped = []
    with run.sources() as sources:
        for item in read_trials(sources, lambda done: run.report(0.3 * done, f"Reading {len(sources):,} files")):
            if isinstance(item, Skipped):
                skipped.append(item)
            else:
                earlier = protocols.get(item.id.lower())
                if earlier:
                    skipped.append(Skipped(item.id, "It came more than once. The last copy with criteria is used."))
                if not earlier or item.eligibility:
                    protocols[item.id.lower()] = item
    return list(protocols.values()), skipped


def _outcome(trial: Trial, change: Change, protocol: Protocol) -> Outcome:
    text, warning = f"{change.capitalize()}.", ""
    if not trial.current.eligibility:
        warning = "It has no criteria. Paste them in, or download the study with its eligibility module."
    elif not protocol.eligibility:
        text += " The file has no criteria, so the stored trial was kept."
    else:
        warning = warning_if_typed_text_went(trial, change)
    return Outcome(trial.identifier, f"{text} {warning}".strip(), trial.get_absolute_url(), is_problem=bool(warning))
