from argparse import ArgumentParser
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any

from django.conf import settings
from django.core import checks
from django.core.management import CommandError

from clinic_app.accounts import actions
from clinic_app.accounts.commands import ClinicCommand
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Role
from clinic_app.backends import locks
from clinic_app.server import serving

NEEDS_TLS = (
    "Serving beyond loopback needs TLS. Set COHORTSCRIBE_URL to the https address that users open, and either "
    "COHORTSCRIBE_TLS_CERTIFICATE and COHORTSCRIBE_TLS_KEY, or COHORTSCRIBE_PROXY to the IP address of a TLS proxy."
)
NO_ADMINISTRATOR = "There is no administrator yet. Run: cohortscribe add_user admin administrator"


class Command(ClinicCommand):
    help = "Serve this clinic. On loopback, the first start makes an administrator and prints the password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--host",
            type=ip_address,
            default=serving.LOOPBACK,
            metavar="ADDRESS",
            help="0.0.0.0 for every interface, which needs TLS or a proxy (default: %(default)s)",
        )
        serving.add_port_option(parser)
        parser.add_argument("--no-worker", action="store_true", help="leave jobs to `cohortscribe worker`")

    def execute(self, *args: Any, **options: Any) -> str | None:
        """Bad settings are refused before the database is touched."""
        if not (options["host"].is_loopback or settings.IS_PUBLIC):
            raise CommandError(NEEDS_TLS)
        least = checks.WARNING if settings.IS_PUBLIC else checks.ERROR
        self.check(include_deployment_checks=settings.IS_PUBLIC, fail_level=least)
        return super().execute(*args, **options)

    def handle(self, *, host: IPv4Address | IPv6Address, port: int, no_worker: bool, **options: Any) -> None:
        listener = serving.listen(port, host)
        self.stdout.write(serving.announcement(listener, self._first_passwords()))
        self.stdout.flush()
        serving.serve(listener, with_worker=not no_worker)

    def _first_passwords(self) -> dict[str, str]:
        with locks.held("first administrator"):
            if User.objects.people().filter(role=Role.ADMINISTRATOR).exists():
                return {}
            if settings.IS_PUBLIC:  # A service's output is kept in logs, which is no place for a password.
                self.stdout.write(NO_ADMINISTRATOR)
                return {}
            return {"admin": actions.add_user(username="admin", role=Role.ADMINISTRATOR, by=self.operator)}
