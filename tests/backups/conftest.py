"""Whole clinics in this process, each with a data folder and a database of its own."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

import environ
import pytest
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connections
from django.db.utils import ConnectionHandler
from django.test import override_settings

from clinic_app import data_folder
from clinic_app.settings import services
from clinic_app.storage import store
from tests.storage.places import new_place, s3_address, s3_settings  # noqa: F401


@dataclass
class Clinic:
    folder: Path
    storage: str = ""
    database_url: str = ""

    @contextmanager
    def connected(self):
        """For this thread."""
        described = services._sqlite() | {"NAME": self.folder / "clinic.sqlite3"}
        if self.database_url:
            described = environ.Env.db_url_config(self.database_url, engine="clinic_app.backends.postgresql")
        usual, connections["default"] = connections["default"], ConnectionHandler({"default": described})["default"]
        try:
            yield
        finally:
            connections["default"].close()
            connections["default"] = usual

    @contextmanager
    def entered(self):
        data_folder.claim(self.folder, by_command="test")
        folders = {"DATA_DIR": self.folder, "SCRATCH_DIR": self.folder / "scratch"}
        key = data_folder.secret_key(self.folder)
        with override_settings(**folders, STORAGE=self.storage, SECRET_KEY=key), self.connected():
            yield self

    def run(self, *arguments):
        with self.entered():
            call_command(*arguments, stdout=(printed := StringIO()), stderr=StringIO())
        return printed.getvalue().strip()

    def back_up(self, folder, *options):
        return Path(self.run("backup", folder, *options))

    def rows(self):
        with self.entered():
            models = apps.get_models(include_auto_created=True)
            return {model._meta.label: list(model._base_manager.order_by("pk").values()) for model in models}

    def files(self):
        with self.entered():
            names = [stored.name for folder in ("studies", "uploads", "models") for stored in store().walk(folder)]
            return {name: store().read(name) for name in [*names, *filter(store().exists, ["vocabulary.sqlite3"])]}


@pytest.fixture(scope="session")
def migrated(tmp_path_factory, django_db_blocker):
    with django_db_blocker.unblock():
        (clinic := Clinic(tmp_path_factory.mktemp("migrated"))).run("migrate")
    return clinic.folder / "clinic.sqlite3"


@pytest.fixture
def empty(new_place, tmp_path_factory, django_db_blocker):  # noqa: F811
    """`empty()` has no database yet."""

    def make(storage="data folder", engine="sqlite"):
        if engine == "postgresql" and not settings.SERVICES:
            pytest.skip("It runs with `make test-services`.")
        url = settings.SERVICES.new_clinic()["DATABASE_URL"] if engine == "postgresql" else ""
        return Clinic(tmp_path_factory.mktemp("clinic"), new_place(storage), url)

    with django_db_blocker.unblock():
        yield make


@pytest.fixture
def new_clinic(empty, migrated):
    def make(*place):
        clinic = empty(*place)
        clinic.run("migrate") if clinic.database_url else shutil.copy(migrated, clinic.folder)
        return clinic

    return make
