from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from clinic_app import serving
from clinic_app.accounts import actions
from clinic_app.accounts.commands import ClinicCommand
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Role


class Command(ClinicCommand):
    help = "Serve this clinic on loopback. The first start makes an administrator and prints the password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        serving.add_port_option(parser)

    def handle(self, *, port: int, **options: Any) -> None:
        listener = serving.listen(port)
        passwords = {}
        if not User.objects.people().filter(role=Role.ADMINISTRATOR).exists():
            passwords["admin"] = actions.add_user(username="admin", role=Role.ADMINISTRATOR, by=self.operator)
        self.stdout.write(serving.announcement(listener, passwords))
        self.stdout.flush()
        with suppress(KeyboardInterrupt):
            serving.serve(listener)
