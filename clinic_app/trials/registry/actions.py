"""Starts the jobs that fetch trials, and finds a page of them for a person who is waiting."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from django.db.models.functions import Upper

from clinic_app.accounts.models import User
from clinic_app.jobs import actions as jobs
from clinic_app.jobs.models import Job
from clinic_app.trials.models import Trial, TrialQuerySet
from clinic_app.trials.registry.client import MAX_TRIALS, OF_A_PERSON, Page, Registry, Unavailable
from clinic_app.trials.registry.studies import NCT_NUMBER, Listing, Search
from ml.errors import BadInput

IMPORT_JOB, REFRESH_JOB = "import from registry", "refresh from registry"
RESULTS_PER_PAGE = 25
MAX_EMPTY_PAGES = 5


@dataclass(frozen=True)
class Found:
    """`rows` pairs each listing with the user's own copy of it, if they have one."""

    page: Page
    rows: list[tuple[Listing, Trial | None]]


def find(search: Search, token: str = "", *, by: User) -> Found:
    registry = Registry(OF_A_PERSON)
    first = page = registry.page(search.parameters(), token, RESULTS_PER_PAGE)
    for _ in range(MAX_EMPTY_PAGES):
        if page.listings or not page.next_token:
            break
        page = registry.page(search.parameters(), page.next_token, RESULTS_PER_PAGE)
    else:
        raise Unavailable("sent only empty pages; try again later")
    mine = Trial.objects.visible_to(by).annotate(number=Upper("identifier"))
    held = {trial.number: trial for trial in mine.filter(number__in=[each.nct_id for each in page.listings])}
    page = Page(page.listings, page.next_token, first.total, first.is_restarted or page.is_restarted)
    return Found(page, [(listing, held.get(listing.nct_id)) for listing in page.listings])


def import_trials(wanted: Search | Sequence[str], *, by: User, team: Iterable[User] = (), enqueue: bool = True) -> Job:
    """Import everything that a search finds, or the trials with these NCT numbers."""
    if not isinstance(wanted, Search) and not 0 < len(wanted) <= MAX_TRIALS:
        raise BadInput(f"Choose at least one trial, and at most {MAX_TRIALS:,}.")
    chosen = {"search": asdict(wanted)} if isinstance(wanted, Search) else {"numbers": list(wanted)}
    arguments = {**chosen, "team": [member.pk for member in team]}
    return jobs.submit(IMPORT_JOB, title="Import from ClinicalTrials.gov", by=by, arguments=arguments, enqueue=enqueue)


def refresh_trials(numbers: Sequence[str] = (), *, by: User, enqueue: bool = True) -> Job:
    """Refresh the user's trials with these NCT numbers, or without any, all of theirs that have one."""
    held = [identifier.upper() for identifier in registered(by).values_list("identifier", flat=True)]
    if missing := sorted(set(numbers) - set(held)):
        raise BadInput(f"{missing[0]} is not among your trials; import it first.")
    if not held:
        raise BadInput("None of your trials has an NCT number, so there is nothing to refresh.")
    title, arguments = "Refresh from ClinicalTrials.gov", {"numbers": list(numbers or held)}
    return jobs.submit(REFRESH_JOB, title=title, by=by, arguments=arguments, enqueue=enqueue)


def registered(user: User) -> TrialQuerySet:
    return Trial.objects.visible_to(user).filter(identifier__iregex=f"^{NCT_NUMBER.pattern}$").order_by("identifier")
