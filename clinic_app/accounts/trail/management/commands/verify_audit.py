from argparse import ArgumentParser
from typing import Any

from clinic_app.accounts.commands import ClinicCommand
from clinic_app.accounts.trail.chain import Head
from clinic_app.accounts.trail.verification import verify


class Command(ClinicCommand):
    help = "Check the audit trail's hash chain, and name the first event that was altered, removed or inserted."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--head", help="one that you noted earlier, without which a cut-off end cannot be seen")

    def handle(self, *, head: str | None, **options: Any) -> None:
        now = verify(None if head is None else Head.parse(head))
        checked = ", and the noted head is among them" if head else ""
        self.stderr.write(f"All {now.position:,} events are intact{checked}. Keep this head elsewhere:", style_func=str)
        self.stdout.write(str(now))
