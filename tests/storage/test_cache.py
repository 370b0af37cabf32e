import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from clinic_app.storage import cache, disk


@pytest.fixture
def made(data_dir):
    return []


@pytest.fixture
def copy_of(made):
    def get(name, size=300):
        with cache.entry(f"kind/{name}") as path:
            if not path.exists():
                made.append(name)
                with disk.whole(path) as partial:
                    partial.write_bytes(name.encode() * size)
        return path

    return get


def test_the_copies_longest_unused_make_room(copy_of, made, small_cache, data_dir):
    for name in "abcadaca":
        copy_of(name)
    assert made == list("abcd")
    assert sorted(path.name for path in data_dir.glob("cache/kind/*")) == list("acd")


def test_a_copy_that_was_just_handed_out_stays_however_large(copy_of, small_cache, monkeypatch):
    monkeypatch.setattr(cache, "SECONDS_TO_OPEN", 60)
    assert copy_of("a", 5000).exists()


def test_nothing_is_deleted_while_the_cache_is_held(copy_of, small_cache):
    with cache.held():
        paths = [copy_of(name) for name in "abcde"]
        assert all(path.exists() for path in paths)
    assert [path.name for path in paths if path.exists()] == list("cde")


@pytest.mark.parametrize("damage", [os.unlink, lambda path: os.truncate(path, 7), lambda p: p.write_bytes(b"z" * 300)])
def test_a_damaged_copy_is_made_again(copy_of, damage):
    damage(copy_of("a"))
    assert copy_of("a").read_bytes() == b"a" * 300


def test_many_who_want_a_copy_at_once_make_it_once(copy_of, made):
    with ThreadPoolExecutor(8) as threads:
        assert {path.read_bytes() for path in threads.map(copy_of, "a" * 8)} == {b"a" * 300}
    assert made == ["a"]
