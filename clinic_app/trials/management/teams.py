"""The `--team` option of commands that add trials."""

from argparse import ArgumentParser

from django.core.management import CommandError
from django.db.models import QuerySet

from clinic_app.accounts.models import User
from clinic_app.trials import actions


def add_team_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--team", action="append", metavar="USERNAME", help="a coordinator of the new trials (default: every one)"
    )


def team_named(usernames: list[str] | None) -> QuerySet[User]:
    team = actions.possible_members()
    if usernames:
        team = team.filter(username__in=usernames)
        if unknown := set(usernames) - {member.username for member in team}:
            raise CommandError(f"There is no active coordinator named {', '.join(sorted(unknown))}.")
    return team
