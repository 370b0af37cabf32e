import re

import pytest
from django.core.management import call_command
from django.core.management.commands import migrate
from django.db import connection
from django.db.migrations import RunPython, RunSQL
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from clinic_app.backups import snapshots


def made_by(command, path):
    """The order of a table's columns and constraints is left out."""
    with snapshots.opened(path), connection.cursor() as cursor:
        call_command(command, verbosity=0)
        rows = cursor.execute("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL").fetchall()
        schema = {name: sorted(re.split(r", | \(", sql.replace(")", ""))) for name, sql in rows}
        return schema, set(MigrationRecorder(connection).applied_migrations())


def test_a_new_database_is_what_replaying_every_migration_would_make(db, tmp_path):
    assert made_by("migrate", tmp_path / "at once") == made_by(migrate.Command(), tmp_path / "in steps")


def test_no_migration_of_ours_does_what_a_new_database_would_miss():
    """If one must, check that it only changes existing rows, and exempt it here."""
    ours = [one for one in MigrationLoader(None).disk_migrations.values() if one.__module__.startswith("clinic_app")]
    assert ours
    assert not [one for one in ours if any(isinstance(step, RunPython | RunSQL) for step in one.operations)]


def test_a_first_migration_that_is_cut_short_leaves_no_tables(db, tmp_path, monkeypatch):
    with snapshots.opened(tmp_path / "new"):
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(MigrationRecorder, "record_applied", lambda *names: 1 / 0)
            call_command("migrate", verbosity=0)
        assert connection.introspection.table_names() == ["django_migrations"]
