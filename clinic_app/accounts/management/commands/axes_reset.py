from typing import Any

from clinic_app.accounts import actions, lockout
from clinic_app.accounts.commands import ClinicCommand
from clinic_app.accounts.models import User


class Command(ClinicCommand):
    """In place of django-axes' own, which would leave nothing in the audit trail."""

    help = "Unlock every account that wrong tries have locked, and print their usernames."

    def handle(self, **options: Any) -> None:
        for user in lockout.locked_among(User.objects.people()):
            actions.unlock(user=user, by=self.operator)
            self.stdout.write(user.username)
