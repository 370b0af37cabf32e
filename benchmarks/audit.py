"""Time the audit trail when it is long: python -m benchmarks.audit [--events 10000000]

The bulk is written by SQL, with no true digests: 40 users and a million patients over three years, one patient to an
event. On top come 2,000 events that each name 1,000 patients. Verifying is timed on a short trail of real events.
Times are CPU time, on SQLite, and the median of five.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from datetime import date
from pathlib import Path

from tests.crashes.processes import set_up_clinic

PATIENTS, USERS, REAL_EVENTS, WIDE_EVENTS = 1_000_000, 40, 2000, 2000
BULK = """
INSERT INTO trail_auditevent (position, digest, at, by_id, username, address, action, what, patient_count, patient_ids)
WITH RECURSIVE numbers(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM numbers WHERE n < {last})
SELECT n, hex(zeroblob(32)), datetime(1577836800 + n * 94608000 / {last}, 'unixepoch'), 1 + n % {users},
    'user' || (n % {users}), '10.0.0.1', iif(n % 9973 = 0, 'denied', iif(n % 7 = 0, 'changed', 'read')),
    'chart of patient', 1, '[' || (1 + n * 7919 % {patients}) || ']' FROM numbers
"""
MENTIONS = "INSERT INTO trail_mention (event_id, start, offsets) SELECT id, patient_ids ->> 0, '' FROM trail_auditevent"


def milliseconds(work: Callable[[], object], times: int = 5) -> float:
    def once() -> float:
        began = time.process_time()
        work()
        return 1000 * (time.process_time() - began)

    return statistics.median(once() for _ in range(times))


def measure(events: int) -> None:
    from django.db import connection, transaction

    from clinic_app.accounts import audit
    from clinic_app.accounts.models import User
    from clinic_app.accounts.trail import search
    from clinic_app.accounts.trail.models import AuditEvent
    from clinic_app.accounts.trail.verification import verify

    user, *_ = (User.objects.create(username=f"user{n}", role="clinician") for n in range(USERS))
    chance = random.Random(1)

    def record(patients: int) -> Callable[[], None]:
        ids = chance.sample(range(1, PATIENTS), patients)
        return lambda: audit.record(audit.Action.READ, "list", by=user, patient_ids=ids)

    with transaction.atomic():
        for _ in range(REAL_EVENTS):
            record(1)()
    print(f"Verify: {REAL_EVENTS / milliseconds(verify) * 1000:,.0f} events a second")
    with transaction.atomic(), connection.cursor() as cursor:
        indexes = cursor.execute("SELECT name, sql FROM sqlite_master WHERE name GLOB '*s_by_*'").fetchall()
        for name, _ in indexes:
            cursor.execute(f"DROP INDEX {name}")
        cursor.execute(BULK.format(first=REAL_EVENTS + 1, last=events, users=USERS, patients=PATIENTS))
        cursor.execute(f"{MENTIONS} WHERE id > {REAL_EVENTS}")
        for _, definition in indexes:
            cursor.execute(definition)
    size = Path(connection.settings_dict["NAME"]).stat().st_size
    print(f"{events:,} events take {size / events:.0f} bytes each")
    with transaction.atomic():
        for _ in range(WIDE_EVENTS):
            record(1000)()
    for patients in (1, 50, 100_000):
        print(f"Record an event that names {patients:,}: {milliseconds(record(patients)):.1f} ms")
    old = {"since": date(2020, 3, 1), "until": date(2020, 3, 31)}
    for asked in (
        {},
        {"before": events // 2},
        {"patient": 424_242},
        {"user": "user7"},
        {"action": "denied"},
        {"action": "deleted"},
        old,
        {"user": "user7", "action": "denied"},
        {"user": "user7", **old},
        {"patient": 424_242, "user": "user7"},
        {"patient": 424_242, "action": "read", "since": date(2020, 1, 1), "until": date(2022, 1, 1)},
        {"patient": 424_242, "user": "user7", "action": "read", **old},
    ):
        taken = milliseconds(lambda asked=asked: list(search.matching(**asked)[:51]))
        print(f"Search by {', '.join(asked) or 'nothing'}: {taken:.1f} ms")
    scan = AuditEvent.objects.filter(patient_ids__icontains="424242")
    print(f"Baseline, a patient's events by scanning: {milliseconds(scan.count, times=1):,.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=10_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        set_up_clinic(Path(folder))
        measure(options.events)
