import threading
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from clinic_app.jobs.models import Job
from clinic_app.monitoring import readiness
from clinic_app.monitoring.models import Worker
from clinic_app.monitoring.tasks import report_alive
from clinic_app.server import warm_up

TOKEN = "a-token-for-prometheus-alone"


@pytest.fixture(autouse=True)
def _a_warm_server(db, data_dir, settings, monkeypatch):
    settings.METRICS_TOKEN = TOKEN
    monkeypatch.setattr(warm_up, "is_done", threading.Event())
    warm_up.is_done.set()
    readiness._assess_once_in.cache_clear()


@pytest.fixture
def no_database():
    def refuse(*arguments):
        raise OperationalError

    return connection.execute_wrapper(refuse)


def failing(client):
    response = client.get("/ready/")
    names = {name for name, passes in response.json().items() if not passes}
    assert response.status_code == (503 if names else 200)
    return names


def scrape(client):
    text = client.get("/metrics/", headers={"Authorization": f"Bearer {TOKEN}"}).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return {(one.name.removeprefix("cohortscribe_"), *sorted(one.labels.values())): one.value for one in samples}


def test_a_sound_server_is_ready(client):
    assert failing(client) == set()


def test_it_is_ready_as_soon_as_its_models_are_warm_and_not_before(client):
    warm_up.is_done.clear()
    assert failing(client) == {"models"}
    warm_up.is_done.set()
    assert failing(client) == set()


def test_it_is_not_ready_with_a_migration_to_apply(client):
    readiness._migrations.cache_clear()
    MigrationRecorder.Migration.objects.filter(app="monitoring").delete()
    assert failing(client) == {"migrations"}


def test_it_is_not_ready_without_its_storage(client, settings, tmp_path):
    (tmp_path / "a file").touch()
    settings.STORAGE = str(tmp_path / "a file" / "storage")
    assert failing(client) == {"storage"}


def test_it_is_not_ready_without_its_redis(client, settings, tmp_path):
    pytest.importorskip("redis")
    settings.REDIS_URL, settings.REDIS_OPTIONS = f"unix://{tmp_path}/stopped", {}
    assert failing(client) == {"redis"}


def test_without_its_database_it_is_alive_and_measured_but_not_ready(client, no_database):
    with no_database:
        assert client.get("/health/").status_code == 200
        assert "database" in failing(client)
        assert scrape(client)["ready", "database"] == 0


@pytest.mark.parametrize(("token", "offered"), [(TOKEN, ""), (TOKEN, "Bearer wrong"), ("", "Bearer "), ("", "")])
def test_metrics_open_to_their_token_alone(client, administrator, settings, token, offered):
    settings.METRICS_TOKEN = token
    client.force_login(administrator)
    assert client.get("/metrics/", headers={"Authorization": offered}).status_code == 401


def test_requests_are_counted_by_route_and_never_by_what_was_typed(client, coordinator):
    client.force_login(coordinator)
    key = ("requests_total", "200", "GET", "patients:list")
    before = scrape(client).get(key, 0)
    client.get("/patients/?q=Okonkwo")
    client.generic("OKONKWO", "/Okonkwo/")
    after = scrape(client)
    assert after[key] == before + 1
    assert after["requests_total", "404", "other", "unmatched"] >= 1
    assert "okonkwo" not in str(after).lower()


def test_jobs_are_counted_and_the_oldest_in_the_queue_is_timed(client, coordinator):
    for state, minutes in (("queued", 1), ("queued", 10), ("done", 60)):
        job = Job.objects.create(kind="import", by=coordinator, state=state)
        Job.objects.filter(pk=job.pk).update(created_at=timezone.now() - timedelta(minutes=minutes))
    metrics = scrape(client)
    assert [metrics["jobs", state] for state in ("queued", "done", "failed")] == [2, 1, 0]
    assert 600 <= metrics[("queue_age_seconds",)] < 3600


def test_a_worker_counts_only_while_it_reports(client):
    report_alive()
    assert scrape(client)[("workers",)] == 1
    Worker.objects.update(seen_at=timezone.now() - timedelta(minutes=1))
    assert scrape(client)[("workers",)] == 0
    report_alive()
    assert scrape(client)[("workers",)] == 1
