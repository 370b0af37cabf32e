from argparse import ArgumentParser
from typing import Any

from clinic_app.accounts import actions
from clinic_app.accounts.commands import ClinicCommand
from clinic_app.accounts.roles import Role


class Command(ClinicCommand):
    help = "Add a user and print their generated password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument("role", choices=Role.values)
        parser.add_argument("--name", default="", help="as it appears on the reports they sign")

    def handle(self, *, username: str, role: str, name: str, **options: Any) -> None:
        self.stdout.write(actions.add_user(username=username, role=role, name=name, by=self.operator))
