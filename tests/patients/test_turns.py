from types import SimpleNamespace

import pytest
from django.db import connection

from clinic_app.patients import turns

SQLITE_NAPS_MS = [1, 2, 5, 10, 15, 20, 25, 25, 25, 50, 50, *[100] * 20]


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(turns, "time", clock)
    return clock


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL queues its writers.")
@pytest.mark.django_db(transaction=True)
def test_a_writer_who_began_to_wait_at_any_moment_wakes_in_the_next_gap(clock):
    for held_ms in (5, 17, 60, 127, 200, 700):
        writer = turns.Turns()
        with writer.take():
            clock.sleep(held_ms / 1000)
        freed_at = clock.now
        with writer.take():
            gap_ms = 1000 * (clock.now - freed_at)
        wakings = [sum(SQLITE_NAPS_MS[:n]) for n in range(len(SQLITE_NAPS_MS))]
        assert all(any(0 <= at - waited < gap_ms for at in wakings) for waited in range(held_ms + 1))


def test_slow_transactions_get_smaller_and_nobody_sleeps_while_holding_the_lock(db, clock):
    writer = turns.Turns()
    for _ in range(2):
        with writer.take():
            clock.sleep(1)
    assert (writer.rows, clock.now) == (turns.MOST_ROWS // 4, 2)
