from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from clinic_app.jobs.commands import JobCommand
from clinic_app.jobs.models import Job
from clinic_app.trials.management.teams import add_team_option, team_named
from clinic_app.trials.registry import actions
from clinic_app.trials.registry.studies import STATUSES, Search, nct_numbers

TERMS = ("condition", "intervention", "words", "location")


class Command(JobCommand):
    help = "Search ClinicalTrials.gov, import trials from it, or refresh those that are here."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        searching = verbs.add_parser("search", help="list a page of what a search finds")
        importing = verbs.add_parser("import", help="import by NCT number, or all that a search finds")
        refreshing = verbs.add_parser("refresh", help="refresh these trials, or all that have an NCT number")
        for verb in (searching, importing):
            for term in TERMS:
                verb.add_argument(f"--{term}", default="")
            verb.add_argument("--status", choices=STATUSES, default="open", help="(default: %(default)s)")
        for verb in (importing, refreshing):
            verb.add_argument("numbers", nargs="*", metavar="NCT")
        searching.add_argument("--token", default="", help="the next page, as the last search printed it")
        add_team_option(importing)

    def handle(self, **options: Any) -> None:
        if options["verb"] != "search":
            super().handle(**options)
            return
        page = actions.find(_search(options), options["token"], by=self.operator).page
        if page.is_restarted:
            self.stderr.write("That token had expired, so this is the first page again.", style_func=str)
        for each in page.listings:
            self.stdout.write(f"{each.nct_id}  {each.status:<23}  {each.protocol.title if each.protocol else ''}")
        if page.total is not None:
            self.stderr.write(f"{page.total:,} in all.", style_func=str)
        if page.next_token:
            self.stderr.write(f"For more, add --token={page.next_token}", style_func=str)

    def submit(self, *, verb: str, numbers: list[str], **options: Any) -> Job:
        numbers = nct_numbers(" ".join(numbers))
        if verb == "refresh":
            return actions.refresh_trials(numbers, by=self.operator, enqueue=False)
        if numbers and any(options[term] for term in TERMS):
            raise CommandError("Give either NCT numbers or a search, not both.")
        team = team_named(options["team"])
        return actions.import_trials(numbers or _search(options), by=self.operator, team=team, enqueue=False)


def _search(options: dict[str, Any]) -> Search:
    return Search(**{name: options[name] for name in (*TERMS, "status")})
