from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from clinic_app.accounts.models import User
from clinic_app.backups import making, snapshots
from clinic_app.backups.commands import BackupCommand


class Command(BackupCommand):
    help = "Back up the database, studies, models and secret key while the clinic runs. Prints the backup's path."
    if_it_fails = "Nothing was backed up."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="FOLDER", help="gets one dated folder for each backup")
        parser.add_argument("--skip-lost", action="store_true", help="go on without files that the clinic has lost")

    def handle(self, *, folder: Path, skip_lost: bool, **options: Any) -> None:
        # A scheduled job that lacks the server's variables must not go on backing up an empty clinic.
        if not snapshots.clinic_exists():
            raise CommandError(
                f"There is no clinic to back up at {settings.DATA_DIR}. Set COHORTSCRIBE_DATA and DATABASE_URL as they "
                "are for the server."
            )
        if snapshots.is_behind() or snapshots.is_ahead():
            raise CommandError("The database is that of another release. Back it up with that one, or run `migrate`.")
        backup = making.back_up(folder, skips_lost=skip_lost, by=User.objects.operator())
        self.warn_of_lost(backup)
        self.stderr.write(f"Wrote {self.describe(backup)}.", style_func=str)
        self.stdout.write(str(backup.folder))
