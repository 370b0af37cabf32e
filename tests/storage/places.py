"""Fixtures for the places where a clinic can store its files. S3 is moto's server, on loopback."""

import logging
import os
import secrets
import socket

import pytest

from clinic_app import storage
from clinic_app.storage import cache


@pytest.fixture(scope="session")
def s3_address():
    pytest.importorskip("storages", reason="S3 needs the services extra.")
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()
    server._server.server_close()


@pytest.fixture
def s3_settings(settings, monkeypatch, s3_address):
    """Made-up keys, and nothing of the developer's own AWS set-up."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    settings.S3_ENDPOINT, settings.S3_REGION = s3_address, "us-east-1"
    settings.S3_ACCESS_KEY = settings.S3_SECRET_KEY = "made-up"
    storage._at.cache_clear()
    yield
    storage._at.cache_clear()


@pytest.fixture
def new_place(request, settings, tmp_path):
    """`new_place(kind)` is an empty place, as COHORTSCRIBE_STORAGE would name it."""

    def make(kind):
        name = f"store-{secrets.token_hex(4)}"
        if kind != "bucket":
            return {"data folder": "", "shared folder": str(tmp_path / name)}[kind]
        request.getfixturevalue("s3_settings")
        storage._at(address := f"s3://{name}/clinic").bucket.create()
        return address

    return make


@pytest.fixture
def small_cache(settings, monkeypatch):
    """Room for 1,000 bytes, and no grace for a copy that was just used."""
    settings.CACHE_GIB = 1000 / 2**30
    monkeypatch.setattr(cache, "SECONDS_TO_OPEN", -1)
    monkeypatch.setattr(cache, "_bytes_until_trim", 0)


@pytest.fixture
def silent_address():
    """A port of ours on which nothing answers."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"
