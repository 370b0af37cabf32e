"""The demo's invented trials, and a week of invented work on the first. The worker does both once it starts."""

import tomllib
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from clinic_app.accounts.models import User
from clinic_app.jobs import actions as jobs
from clinic_app.jobs.kinds import Receipt, Run
from clinic_app.patients.actions import file_note
from clinic_app.trials import actions
from clinic_app.trials.freshness import Inputs
from clinic_app.trials.matches import Listing, Lists, Match, Selection
from clinic_app.trials.models import Status, Trial
from clinic_app.trials.results import results_of
from ml.deepenroll.standings import Standing, Tier
from ml.deepenroll.trial import Trial as Protocol

WEEK_JOB = "demo week"


def protocols() -> list[Protocol]:
    return [
        Protocol(identifier, **fields | {"conditions": tuple(fields["conditions"])})
        for identifier, fields in _fixture("trials").items()
    ]


def fill(*, by: User) -> None:
    for protocol in protocols():
        if not Trial.objects.named(protocol.id).exists():
            actions.add_trial(protocol=protocol, by=by)
    for member in actions.possible_members():
        actions.add_to_teams(trials=Trial.objects.all(), member=member, by=by)
    jobs.submit(WEEK_JOB, title="Act out the demo's first week", by=by)


def act_out_a_week(run: Run) -> Receipt:
    """An amendment, some calls, an override and a question. Then new notes come, which the coordinator has not seen."""
    week, by = _fixture("week"), actions.possible_members().first()
    trial = Trial.objects.named(week["trial"]).first()
    if not by or not trial or trial.cases.exists():
        return Receipt()
    eligible = _listed(_screened(trial, by), tier=Tier.ELIGIBLE)
    for match, (days_ago, note) in zip(eligible[::-1], week["washouts"], strict=False):
        _file(note, match, days_ago, by)
    protocol = trial.current.protocol()
    amended = replace(protocol, eligibility=protocol.eligibility.replace(*week["amendment"]))
    actions.edit_trial(trial=trial, protocol=amended, from_version=None, by=by)
    lists = _screened(trial, by)
    actions.mark_seen(screening=lists.results.screening, by=by)

    for match, (status, note) in zip(_listed(lists, tier=Tier.ELIGIBLE)[1:], week["outcomes"], strict=False):
        actions.log_outcome(trial=trial, patient=match.patient, status=Status(status), note=note, by=by)
    column = next(column for column in lists.results.columns if week["test"] in column.tests)
    waiting = _listed(lists, question=week["test"])
    waiting.sort(key=lambda match: match.standings.count(Standing.UNKNOWN))
    for match, story in zip(waiting, week["waiting"], strict=False):
        about: dict[str, Any] = {"trial": trial, "patient": match.patient, "criterion_id": column.id, "by": by}
        if reason := story.get("override"):
            actions.override_cell(**about, standing=Standing.PASSES, reason=reason)
        if question := story.get("question"):
            actions.ask_investigator(**about, text=question, to=actions.possible_investigators().first())
        if note := story.get("note"):
            _file(note, match, story.get("days_ago", 0), by)
    return Receipt(url=trial.get_absolute_url(), url_label="Open the trial")


def _fixture(name: str) -> dict[str, Any]:
    return tomllib.loads((settings.FIXTURES_DIR / "demo" / f"{name}.toml").read_text(encoding="utf-8"))


def _screened(trial: Trial, by: User) -> Lists:
    from clinic_app.trials.screening import screen_trial

    trial.refresh_from_db()
    screen_trial(trial, Inputs.now())
    return Lists(results_of(trial), by)


def _file(note: str, match: Match, days_ago: int, by: User) -> None:
    today = timezone.localdate()
    text = note.format(day=today - timedelta(days=days_ago))
    file_note(patient=match.patient, source="Note/clinic", text=text, written=today, by=by)


def _listed(lists: Lists, **filters: Any) -> list[Match]:
    return lists.matches(lists.places(Selection(Listing.CALL, **filters))[:50])
