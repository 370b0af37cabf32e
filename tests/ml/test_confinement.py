import errno
import os
import signal

import pytest

from ml.confinement import MAX_MEMORY_BYTES, confined
from ml.errors import BadInput


def reader(conduct):
    match conduct:
        case "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        case "hang":
            signal.pause()
        case "hoard":
            bytes(MAX_MEMORY_BYTES + 1)
        case "raise":
            raise KeyError("Iris Vale")
        case "refuse":
            raise BadInput("Too dark.")
        case "fill the disk":
            raise OSError(errno.ENOSPC, "Iris Vale")
    os.write(1, b"A complaint\n")
    return {"conduct": conduct}, b"\n\0"


def outcome(conduct, seconds=60):
    return confined(reader, conduct, seconds=seconds, otherwise="Damaged.")


@pytest.mark.parametrize(("conduct", "seconds"), [("crash", 60), ("hang", 0.05), ("hoard", 60), ("raise", 60)])
def test_a_reader_that_fails_in_any_way_costs_only_its_own_file(conduct, seconds):
    with pytest.raises(BadInput, match=r"^Damaged\.$"):
        outcome(conduct, seconds)
    assert outcome("behave") == ({"conduct": "behave"}, b"\n\0")


def test_a_refusal_keeps_its_words():
    with pytest.raises(BadInput, match="Too dark"):
        outcome("refuse")


def test_a_full_disk_is_not_blamed_on_the_file():
    with pytest.raises(OSError, match="No space left"):
        outcome("fill the disk")
