"""The jobs. Each fetches everything before it stores anything, so that a registry that fails changes nothing."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from django.db import transaction
from django.utils import timezone

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.jobs.kinds import Outcome, Receipt, Run
from clinic_app.trials.actions import Change, store_imported
from clinic_app.trials.formats import MAX_CRITERIA_CHARACTERS
from clinic_app.trials.importing import receipt_of, warning_if_typed_text_went
from clinic_app.trials.models import Trial
from clinic_app.trials.registry.client import OF_A_JOB, Progress, Registry
from clinic_app.trials.registry.studies import NCT_NUMBER, Listing, Search
from ml.deepenroll.trial import Trial as Protocol
from ml.errors import BadInput

SHARE_OF_FETCHING = 0.8
SKIPPED = "skipped"
TOLD = {Change.ADDED: "Added.", Change.UPDATED: "Amended, as {}.", Change.UNCHANGED: "Its text is unchanged."}
NO_CRITERIA = "The registry gives no criteria for it; paste them in from the protocol."
CHANGED_SINCE_TYPED = "The registry's text is new, but what was typed here is kept. Import it again to replace that."


@dataclass(frozen=True)
class Stored:
    trial: Trial
    change: Change
    warning: str = ""


Store = Callable[[Protocol, Trial | None], Stored]


def import_trials(run: Run) -> Receipt:
    registry, arguments = Registry(OF_A_JOB), run.job.arguments
    team = list(User.objects.filter(pk__in=arguments["team"]))

    def store(protocol: Protocol, earlier: Trial | None) -> Stored:
        trial, change = store_imported(protocol=protocol, by=run.job.by, team=team)
        return Stored(trial, change, warning_if_typed_text_went(trial, change))

    if "numbers" in arguments:
        return _store_all(run, [*registry.numbered(arguments["numbers"], _fetching(run)).items()], store)
    if not (listings := registry.everything(Search(**arguments["search"]).parameters(), _fetching(run))):
        raise BadInput("ClinicalTrials.gov lists no trial for that search; try fewer words, or any status.")
    return _store_all(run, [(listing.nct_id, listing) for listing in listings], store)


def refresh_trials(run: Run) -> Receipt:
    def store(protocol: Protocol, earlier: Trial | None) -> Stored:
        """A site often has an amendment before the registry does, so a refresh never replaces typed text."""
        if not (earlier and Trial.objects.visible_to(run.job.by).filter(pk=earlier.pk).exists()):
            raise BadInput("It is no longer among your trials.")
        if not earlier.current.is_typed:
            return Stored(*store_imported(protocol=protocol, by=run.job.by))
        known = [earlier.current, *earlier.versions.filter(is_typed=False)[:1]]
        is_new = all(version.protocol() != protocol for version in known)
        return Stored(earlier, Change.UNCHANGED, CHANGED_SINCE_TYPED if is_new else "")

    return _store_all(run, [*Registry(OF_A_JOB).numbered(run.job.arguments["numbers"], _fetching(run)).items()], store)


def _fetching(run: Run) -> Progress:
    run.report(0, "Asking ClinicalTrials.gov")
    return lambda done, step: run.report(SHARE_OF_FETCHING * done, step)


def _store_all(run: Run, fetched: Sequence[tuple[str, Listing | None]], store: Store) -> Receipt:
    counts = Counter(dict.fromkeys([*Change, SKIPPED], 0))
    outcomes, status_changes = [], 0
    for done, (number, listing) in enumerate(fetched):
        run.report(SHARE_OF_FETCHING + (1 - SHARE_OF_FETCHING) * done / len(fetched), "Storing trials")
        try:
            change, has_new_status, outcome = _store_one(number, listing, store, by=run.job.by)
        except BadInput as refusal:
            counts[SKIPPED] += 1
            outcomes.append(Outcome(number or "A study without a number", str(refusal), is_problem=True))
        else:
            counts[change] += 1
            status_changes += has_new_status
            outcomes.append(outcome)
    totals = {"trials": len(fetched), **{str(k): n for k, n in counts.items()}, "with a new status": status_changes}
    return receipt_of(totals, outcomes)


@transaction.atomic
def _store_one(number: str, listing: Listing | None, store: Store, *, by: User) -> tuple[Change, bool, Outcome]:
    if listing is None:
        raise BadInput("ClinicalTrials.gov has no study with this number. Any copy here was kept.")
    if listing.protocol is None or not NCT_NUMBER.fullmatch(listing.nct_id):
        raise BadInput(listing.trouble or "The registry gave it no proper NCT number.")
    if len(listing.protocol.eligibility) > MAX_CRITERIA_CHARACTERS:
        raise BadInput(f"Its criteria run to more than {MAX_CRITERIA_CHARACTERS:,} characters.")
    # A trial that is here under an alias keeps that number, and with it its screening log.
    names = dict.fromkeys([number, listing.nct_id, *listing.aliases])
    earlier = next(filter(None, (Trial.objects.named(name).select_related("version").first() for name in names)), None)
    stored = store(replace(listing.protocol, id=earlier.identifier if earlier else listing.nct_id), earlier)
    trial, was = stored.trial, stored.trial.registry_status
    has_new_status = bool(was and listing.status and was != listing.status)
    Trial.objects.filter(pk=trial.pk).update(registry_status=listing.status or was, registry_checked_at=timezone.now())
    if has_new_status:
        audit.record(audit.Action.CHANGED, f"trial {trial.pk} from {was} to {listing.status}", by=by)
    is_amended = stored.change is Change.UPDATED
    warnings = [stored.warning, "" if trial.current.eligibility else NO_CRITERIA]
    notes = [
        TOLD[stored.change].format(trial.current),
        f"Its status went from {was} to {listing.status}." if has_new_status else f"{listing.status or 'No status'}.",
        f"The registry lists it as {listing.nct_id}." if {number, trial.identifier.upper()} != {listing.nct_id} else "",
    ]
    is_newly_closed = bool(listing.status) and not was and not listing.is_open
    is_problem = is_amended or has_new_status or is_newly_closed or any(warnings)
    text = " ".join(filter(None, [*notes, *warnings]))
    return stored.change, has_new_status, Outcome(trial.identifier, text, trial.get_absolute_url(), is_problem)
