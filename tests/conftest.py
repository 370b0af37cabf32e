import os
from pathlib import Path

import hypothesis
import pytest
from django.db import connection
from rest_framework.test import APIClient
from servestatic.middleware import ServeStaticMiddleware

from clinic_app.accounts.models import User
from clinic_app.jobs import queue, running
from clinic_app.jobs.kinds import chores
from clinic_app.jobs.models import Job, State

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis.settings.load_profile("seeded")

RESET_COUNTERS = {
    "sqlite": "DELETE FROM sqlite_sequence",
    "postgresql": "SELECT setval(oid, 1, false) FROM pg_class WHERE relkind = 'S' AND relname !~ 'migrations'",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"db", "transactional_db"} & set(item.fixturenames) or item.get_closest_marker("django_db"):
            item.add_marker("database")
        if "postgresql" in item.name.partition("[")[2]:  # A case for that engine.
            item.add_marker("services")


@pytest.fixture(scope="session")
def django_db_keepdb():
    """PostgreSQL is thrown away whole, and would refuse to drop a database that some thread still has open."""
    return connection.vendor == "postgresql"


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets that docs/models.md describes."""
    folder = Path(os.environ.get("COHORTSCRIBE_PUBLIC_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("The public data sets are not here; set COHORTSCRIBE_PUBLIC_DATA to their folder.")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _static_files_are_listed_once():
    """Each test client loads the middleware afresh, and the listing costs more than most tests."""
    list_files, files = ServeStaticMiddleware.add_files_from_finders, {}

    def reuse(middleware):
        if not files:
            list_files(middleware)
            files.update(middleware.files)
        middleware.files = files

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ServeStaticMiddleware, "add_files_from_finders", reuse)
        yield


@pytest.fixture(autouse=True)
def _row_ids_start_at_one(request):
    """A test that really commits leaves its counters behind, and any test may follow it in a parallel run."""
    if "db" in request.fixturenames:
        request.getfixturevalue("db")
        connection.ops.execute_sql_flush([RESET_COUNTERS[connection.vendor]])


@pytest.fixture
def data_dir(settings, tmp_path):
    """A data folder for this test alone, since row ids start again in each."""
    settings.DATA_DIR = tmp_path / "clinic"
    settings.DATA_DIR.mkdir()
    if settings.REDIS_URL:
        queue.run_job_task().huey.storage.flush_queue()
    return settings.DATA_DIR


@pytest.fixture
def coordinator(db, data_dir):
    return User.objects.create(username="cora", name="Cora Diaz", role="coordinator")


@pytest.fixture
def clinician(db, data_dir):
    return User.objects.create(username="clem", name="Clem Okafor", role="clinician")


@pytest.fixture
def administrator(db, data_dir):
    return User.objects.create(username="ada", name="Ada Lindqvist", role="administrator")


@pytest.fixture
def api():
    """`api(user)` is an API client acting as that user."""

    def client_for(user):
        client = APIClient()
        client.force_login(user)
        return client

    return client_for


@pytest.fixture
def work(db, data_dir):
    """`work()` does what the worker would, until nothing is left."""

    def until_idle():
        for _ in range(1000):
            for chore in chores():
                chore()
            if not (job := Job.objects.filter(state=State.QUEUED).last()):
                return
            running.run(job.pk)
        pytest.fail("The worker never ran out of jobs.")

    return until_idle
