"""The base of `backup` and `restore`. Unlike other commands, they do not migrate the clinic's database first."""

import sqlite3
from typing import Any

from django.core.management import CommandError
from django.db import DatabaseError
from django.template.defaultfilters import filesizeformat

from clinic_app.backups.manifest import Backup
from clinic_app.commands import PlainCommand


class BackupCommand(PlainCommand):
    if_it_fails: str

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except (OSError, DatabaseError, sqlite3.Error) as error:
            # The lines after the first can quote a row.
            cause = str(error).partition("\n")[0].rstrip(".")
            raise CommandError(f"{cause}. {self.if_it_fails}") from error

    def describe(self, backup: Backup) -> str:
        manifest = backup.manifest
        size = filesizeformat(manifest.size).replace("\N{NO-BREAK SPACE}", " ")
        return f"the backup of {manifest.made_at} ({len(manifest.files):,} files, {size})"

    def warn_of_lost(self, backup: Backup) -> None:
        for name in backup.manifest.lost:
            self.stderr.write(f"The clinic had lost this, so the backup lacks it: {name}")
