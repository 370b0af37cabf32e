import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from clinic_app.backends import locks

pytestmark = pytest.mark.usefixtures("db", "data_dir")


def is_free(name):
    with locks.held_if_free(name) as is_ours:
        return is_ours


def test_a_lock_excludes_only_its_own_name_and_is_freed_by_an_error(data_dir):
    with pytest.raises(KeyError), locks.held("a/b"):
        assert (is_free("a/b"), is_free("a/b"), is_free("other")) == (False, False, True)
        raise KeyError
    assert is_free("a/b")
    assert not list(data_dir.glob("locks/*"))


def test_those_who_wait_for_a_lock_hold_it_one_at_a_time():
    inside = threading.Lock()

    def enter(_):
        with locks.held("door"):
            is_alone = inside.acquire(blocking=False)
            threading.Event().wait(0.002)
            inside.release()
        connection.close()
        return is_alone

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(enter, range(24)))
