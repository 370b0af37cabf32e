import os
import subprocess

import psycopg
import pytest
from django.conf import settings

from tests.services.cluster import MANAGE

pytestmark = pytest.mark.services


def refusal_of(database_url, folder):
    environment = os.environ | {"DATABASE_URL": database_url, "COHORTSCRIBE_DATA": str(folder)}
    done = subprocess.run([*MANAGE, "worker"], env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


def test_a_wrong_password_is_named_but_not_shown(tmp_path):
    address = settings.SERVICES.postgresql_url.partition("@")[2]
    refusal = refusal_of(f"postgresql://tests:mistyped@{address}/postgres", tmp_path)
    assert "password authentication failed" in refusal
    assert "mistyped" not in refusal


def test_a_database_that_cannot_hold_every_name_is_refused(tmp_path):
    with psycopg.connect(f"{settings.SERVICES.postgresql_url}/postgres", autocommit=True) as connection:
        connection.execute("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    assert "--encoding UTF8" in refusal_of(f"{settings.SERVICES.postgresql_url}/latin", tmp_path)
