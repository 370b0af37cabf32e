from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from clinic_app.backups import manifest, restoring
from clinic_app.backups.commands import BackupCommand


class Command(BackupCommand):
    help = "Restore a backup into an empty clinic, on whichever database and storage the environment names."
    if_it_fails = "Nothing was restored."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("backup", type=Path, metavar="BACKUP", help="a backup, or a folder of them for the newest")
        parser.add_argument("--check", action="store_true", help="only read every file and compare its checksum")
        parser.add_argument(
            "--accept-broken-trail", action="store_true", help="go on even if the audit trail does not verify"
        )

    def handle(self, *, backup: Path, check: bool, accept_broken_trail: bool, **options: Any) -> None:
        found = manifest.read(backup)
        if check:
            restoring.check(found)
        else:
            restoring.restore(found, accepts_broken_trail=accept_broken_trail)
        self.warn_of_lost(found)
        self.stdout.write(f"{'Nothing is wrong with' if check else 'Restored'} {self.describe(found)}.")
