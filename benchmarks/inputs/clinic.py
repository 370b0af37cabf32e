"""A clinic with one of everything that has an address, which then grows. Import it once Django is set up.

It is made anew for each run, mostly by SQL that copies rows, so it follows any change of the schema.
"""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import cycle
from pathlib import Path

from django.conf import settings
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import Max, Model
from django.test import Client
from django.utils import timezone

from benchmarks.inputs.sentences import XRAY
from clinic_app.accounts.models import User
from clinic_app.accounts.trail import chain
from clinic_app.accounts.trail.models import AuditEvent, Mention
from clinic_app.jobs.models import Job
from clinic_app.patients.models import Fact, Identifier, Patient
from clinic_app.reports.models import Precedent, Report, Study
from clinic_app.reports.suggestions.sentence_index import Position, SentenceIndex, index_folder
from ml.clara.prototypes import PrototypeIndex
from ml.clara.reports import PastReport

SEEDS = 500  # The demo's patients, who come first. The others are copies of them.
COPIES = "WITH RECURSIVE copies(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM copies WHERE n + 1 < {})"
TRAIL_SPAN = timedelta(days=1000)
MENTION_COLUMNS = "event_id", "start", "offsets"


@dataclass(frozen=True)
class Shape:
    name: str
    patients: int
    records_in_one: int  # So many patients' facts are given to the one whose chart is opened.
    trials: int
    cases: int
    studies: int
    sentences: int
    eeg_half_hours: int
    events: int
    users: int
    jobs: int


SMALL = Shape("small clinic", SEEDS, 1, 5, 200, 60, 2000, 1, 1000, 10, 60)
LARGE = Shape("large clinic", 100_000, 100, 1000, 2000, 20_000, 200_000, 10, 200_000, 500, 5000)


def cookie_of(user: User) -> str:
    (client := Client()).force_login(user)
    return client.cookies.output(attrs=[], header="", sep=";").strip()


def install_index(built: Path) -> None:
    """As if the clinic had imported that archive before it signed anything."""
    shutil.rmtree(index_folder(), ignore_errors=True)
    shutil.copytree(built, index_folder())
    add_to_index([])
    SentenceIndex(XRAY).add_signed()


def add_to_index(reports: Sequence[PastReport]) -> None:
    rows = (Precedent(key=one.id, findings=one.findings, anchors=one.anchors) for one in reports)
    SentenceIndex(XRAY)._write(PrototypeIndex.add, rows, Position(None, None))


def database_megabytes() -> float:
    if not settings.DATABASE_URL:
        return sum(path.stat().st_size for path in settings.DATA_DIR.glob("clinic.sqlite3*")) / 1e6
    with connection.cursor() as cursor:
        return cursor.execute("SELECT pg_database_size(current_database())").fetchone()[0] / 1e6


@transaction.atomic
def grow(shape: Shape, ids: dict[str, int]) -> None:
    """Everything but the trials."""
    copies, first = shape.patients // SEEDS - 1, _last(Patient)
    moved, of_seeds = f"{first} + n * {SEEDS} +", f"patient_id <= {SEEDS}"
    copy_rows(Patient, f"id <= {SEEDS}", copies, id=f"{moved} id", number="number || '-' || n")
    copy_rows(Identifier, of_seeds, copies, patient_id=f"{moved} patient_id", value="value || '-' || n")
    copy_rows(Fact, of_seeds, copies, patient_id=f"{moved} patient_id")
    others = f"patient_id BETWEEN {SEEDS - shape.records_in_one + 2} AND {SEEDS}"
    copy_rows(Fact, others, 1, patient_id=ids["patient"], source="source || '-' || patient_id")

    patients = f"1 + (n * 7) - (n * 7) / {SEEDS} * {SEEDS}"
    for name, count in (("signed", shape.studies * 9 // 10), ("draft", shape.studies // 10)):
        numbered = f"{_last(Study)} + 1 + n"
        copy_rows(Study, f"id = {ids[name]}", count, id=numbered, patient_id=patients, uid="uid || '.' || n")
        copy_rows(Report, f"study_id = {ids[name]}", count, study_id=numbered)
    copy_rows(Job, f"id = {ids['import_job']}", shape.jobs)
    copy_rows(User, f"id = {ids['user']}", shape.users, username=f"'user' || ({_last(User)} + n)")
    _add_events(shape)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), [Patient, Study, AuditEvent]):
            cursor.execute(statement)


def _last(model: type[Model]) -> int:
    return model.objects.aggregate(last=Max("pk"))["last"]


def copy_rows(model: type[Model], where: str, times: int, **changed: object) -> None:
    """`changed` has SQL by column, in which `n` counts the copies."""
    columns = [field.column for field in model._meta.concrete_fields if field.column != "id" or "id" in changed]
    values = ", ".join(str(changed.get(name, f'"{name}"')) for name in columns)
    table, names = model._meta.db_table, ", ".join(f'"{name}"' for name in columns)
    originals = f"originals AS MATERIALIZED (SELECT * FROM {table} WHERE {where})"
    rows = f"{COPIES.format(times)}, {originals} SELECT {values} FROM copies CROSS JOIN originals WHERE n < {times}"
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO {table} ({names}) {rows}")


def _add_events(shape: Shape) -> None:
    """Truly chained, so that the trail verifies. Each names one patient."""
    chain.extend()
    (position, digest), first, began = chain.head(), _last(AuditEvent) + 1, timezone.now() - TRAIL_SPAN
    users, events, mentions = cycle(User.objects.values_list("pk", "username")[:40]), [], []
    for number in range(shape.events):
        at, patient = began + TRAIL_SPAN * number / shape.events, 1 + number * 7919 % shape.patients
        action = "denied" if number % 997 == 0 else "changed" if number % 7 == 0 else "read"
        content = *next(users), "127.0.0.1", action, "chart", 1
        digest = chain.link_digest(digest, first + number, chain.content_digest(at, *content, [patient]))
        stored_at = connection.ops.adapt_datetimefield_value(at)
        events.append((first + number, position + number + 1, digest, stored_at, *content, f"[{patient}]"))
        mentions.append((first + number, patient, ""))
    tables = (AuditEvent, ("id", "position", "digest", *chain.CONTENT), events), (Mention, MENTION_COLUMNS, mentions)
    with connection.cursor() as cursor:
        for model, columns, rows in tables:
            places = ", ".join(["%s"] * len(columns))
            cursor.executemany(f"INSERT INTO {model._meta.db_table} ({', '.join(columns)}) VALUES ({places})", rows)
