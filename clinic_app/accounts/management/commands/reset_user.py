from argparse import ArgumentParser
from typing import Any

from clinic_app.accounts import actions
from clinic_app.accounts.commands import ClinicCommand
from clinic_app.accounts.models import User
from ml.errors import BadInput


class Command(ClinicCommand):
    help = "Let a user back in: unlock them, remove their authenticator, and print a new password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *, username: str, **options: Any) -> None:
        if not (user := User.objects.people().filter(username=username).first()):
            raise BadInput(f"There is no user {username}; add_user makes one.")
        actions.reset_totp(user=user, by=self.operator)
        self.stdout.write(actions.reset_password(user=user, by=self.operator))
