"""PostgreSQL with no connection to spare, or no room."""

from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from django.db import connection

from clinic_app.accounts.trail.models import AuditEvent
from tests.accounts.browsers import PASSWORD, sign_in

pytestmark = pytest.mark.django_db(transaction=True)


@contextmanager
def pool_left_with(spare, monkeypatch):
    connection.close()
    connection.close_pool()  # Idle threads of earlier tests hold some of its connections.
    connection.pool.open()
    with ExitStack() as taken:
        taken.callback(connection.close)
        for _ in range(connection.pool.max_size - spare):
            taken.enter_context(connection.pool.connection())
        with monkeypatch.context() as patch:
            patch.setattr(connection.pool, "timeout", 5 if spare else 0.1)
            yield


def test_signing_in_and_uploading_need_only_one_connection(client, clinician, monkeypatch):
    clinician.set_password(PASSWORD)
    clinician.save()
    with pool_left_with(1, monkeypatch):
        assert sign_in(client).url == "/"
        upload = client.post("/api/uploads/", {"files": [{"name": "a", "size": 1}]}, "application/json")["Location"]
        assert client.patch(upload, b"a", headers={"Upload-Offset": "0"}).json()["received"] == 1


def test_a_request_that_gets_no_connection_is_told_to_try_again(client, clinician, monkeypatch):
    client.force_login(clinician)
    client.raise_request_exception = False
    with pool_left_with(0, monkeypatch):
        for answer in map(client.get, ("/patients/", "/api/patients/")):
            assert (answer.status_code, "cannot reach its database" in answer.text) == (503, True)
    assert client.get("/patients/").status_code == 200


@contextmanager
def no_room_for(table):
    """Its empty file becomes a link to the device on which every write fails as on a full disk."""
    with connection.cursor() as cursor:
        cursor.execute(f"TRUNCATE {table} CASCADE")
        cursor.execute("SELECT current_setting('data_directory'), pg_relation_filepath(%s)", [table])
        file = Path(*cursor.fetchone())
    kept = file.rename(file.with_suffix(".kept"))
    file.symlink_to("/dev/full")
    try:
        connection.close()
        connection.pool.drain()  # A session keeps its files open.
        yield
    finally:
        kept.replace(file)
        connection.close()
        connection.pool.drain()


def test_a_full_disk_is_explained_and_work_goes_on_once_there_is_room(client, administrator):
    client.force_login(administrator)
    client.raise_request_exception = False
    with no_room_for(AuditEvent._meta.db_table):
        refusal = client.post("/api/tokens/", {"name": "Nightly"})
        assert (refusal.status_code, "disk is full" in refusal.text) == (507, True)
    assert not administrator.api_tokens.exists()
    assert client.post("/api/tokens/", {"name": "Nightly"}).status_code == 201
