import threading
from contextlib import contextmanager

import pytest
from django.core.management import CommandError, call_command
from django.db import IntegrityError, connection, transaction

from clinic_app.accounts import audit
from clinic_app.accounts.trail import chain
from clinic_app.accounts.trail.models import AuditEvent, Mention
from clinic_app.accounts.trail.verification import BrokenChain, verify

EVENTS = AuditEvent.objects


@pytest.fixture
def trail(coordinator):
    """Events 1 to 6, and their head."""
    for number in range(1, 7):
        audit.record(audit.Action.READ, f"study {number}", by=coordinator, patient_ids=[number, 40])
    chain.extend()
    return verify()


@contextmanager
def unguarded():
    """As the owner of the database could."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL session_replication_role = replica")
        else:
            for model in (AuditEvent, Mention):
                for trigger in model._meta.constraints:
                    cursor.execute(f"DROP TRIGGER {trigger.name}")
        yield cursor


def relink(*pks):
    for pk in pks:
        event = EVENTS.get(pk=pk)
        content = chain.content_digest(*(getattr(event, name) for name in chain.CONTENT))
        previous = EVENTS.get(position=event.position - 1).digest
        EVENTS.filter(pk=pk).update(digest=chain.link_digest(previous, pk, content))


def remove(*pks):
    Mention.objects.filter(event__in=pks).delete()
    EVENTS.filter(pk__in=pks).delete()


def forge(position):
    return EVENTS.create(action="read", what="forged", digest="f" * 64, position=position).pk


def test_the_database_refuses_to_change_or_delete_an_event_or_its_index(trail):
    for attempt in (
        lambda: EVENTS.update(what="nothing"),
        lambda: EVENTS.update(position=None),
        EVENTS.all().delete,
        lambda: Mention.objects.update(offsets=",1,"),
        Mention.objects.all().delete,
    ):
        with pytest.raises(IntegrityError), transaction.atomic():
            attempt()
    assert verify() == trail


@pytest.mark.parametrize(
    "change",
    [
        "at = '2020-01-01 00:00:00'",
        "by_id = NULL",
        "username = 'ada'",
        "address = '10.0.0.1'",
        "action = 'signed'",
        "what = 'study 9'",
        "patient_count = 1",
        "patient_ids = '[3]'",
        "patient_ids = '\"text\"'",
        "digest = 'abc'",
    ],
)
def test_an_altered_event_is_named(trail, change):
    with unguarded() as cursor:
        cursor.execute(f"UPDATE trail_auditevent SET {change} WHERE id IN (3, 5)")
    with pytest.raises(BrokenChain, match=r"^Event 3 was altered"):
        verify()


@pytest.mark.parametrize(
    ("gone", "message"),
    [([3], "1 event was removed between event 2 and event 4"), ([1, 2], "2 events were removed between the start")],
)
def test_removed_events_are_placed(trail, gone, message):
    with unguarded():
        remove(*gone)
    with pytest.raises(BrokenChain, match=message):
        verify()


@pytest.mark.parametrize("is_hashed", [False, True])
def test_an_event_inserted_in_the_middle_is_named(trail, is_hashed):
    with unguarded():
        for pk in (6, 5, 4):
            EVENTS.filter(pk=pk).update(position=pk + 1)
        forged = forge(4)
        relink(*[forged] * is_hashed)
    with pytest.raises(BrokenChain, match=f"^Event {forged} was inserted after event 3"):
        verify()


def test_an_event_added_by_hand_is_named_before_and_after_it_is_linked(trail):
    forged = forge(None)
    with pytest.raises(BrokenChain, match=f"^Event {forged} was inserted"):
        verify()
    chain.link_stragglers()
    with pytest.raises(BrokenChain, match=f"^Event {forged} was altered or forged"):
        verify()


def test_an_event_hidden_from_a_patients_search_is_named(trail):
    with unguarded():
        Mention.objects.filter(event=4, start=40).delete()
    with pytest.raises(BrokenChain, match=r"^Event 4 is intact, but the index"):
        verify()


def test_only_a_noted_head_shows_a_cut_off_end(trail):
    with unguarded():
        remove(5, 6)
    assert verify().position == 4
    with pytest.raises(BrokenChain, match="cut off after event 4: 2 or more"):
        verify(trail)


def test_only_a_noted_head_shows_a_chain_that_was_hashed_again(trail):
    with unguarded():
        EVENTS.filter(pk=3).update(what="study 9")
        relink(3, 4, 5, 6)
    assert verify().position == 6
    with pytest.raises(BrokenChain, match="rewritten at or before event 6"):
        verify(trail)


def test_the_command_prints_a_head_that_it_accepts_after_further_events(trail, coordinator, capsys, monkeypatch):
    monkeypatch.setattr("clinic_app.accounts.commands.call_command", lambda *arguments, **options: None)
    call_command("verify_audit")
    noted = capsys.readouterr().out
    audit.record(audit.Action.READ, "study 7\0\ud800", by=coordinator)
    chain.extend()
    call_command("verify_audit", head=noted.upper())
    assert capsys.readouterr().out.startswith("7:")
    with pytest.raises(CommandError, match="copy the whole"):
        call_command("verify_audit", head=noted[:30])


def test_an_event_goes_with_a_change_that_is_rolled_back_and_leaves_no_gap(trail, coordinator):
    with transaction.atomic():
        audit.record(audit.Action.CHANGED, "draft", by=coordinator)
        transaction.set_rollback(True)
    audit.record(audit.Action.READ, "study 7", by=coordinator)
    chain.extend()
    assert verify(trail).position == 7


def in_thread(work):
    def run():
        try:
            work()
        finally:
            connection.close()

    (thread := threading.Thread(target=run)).start()
    return thread


@pytest.mark.skipif(connection.vendor == "sqlite", reason="It has one writer; the kill campaign shares it out.")
def test_writers_do_not_wait_for_a_long_transaction_and_all_end_in_one_chain(transactional_db, coordinator):
    def read_charts():
        for number in range(25):
            audit.record(audit.Action.READ, "chart", by=coordinator, patient_ids=[number])

    with transaction.atomic():
        audit.record(audit.Action.IMPORTED, "records", by=coordinator)
        for thread in [in_thread(read_charts) for _ in range(4)]:
            thread.join(60)
            assert not thread.is_alive()
    chain.link_stragglers()
    assert verify().position == EVENTS.count() == 101
    assert EVENTS.get(action="imported").position > 90
