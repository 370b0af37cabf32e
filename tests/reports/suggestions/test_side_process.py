import os

import pytest

from clinic_app.reports.suggestions.side_process import SideProcess


def test_calls_run_in_one_other_process_which_is_replaced_if_it_dies():
    side = SideProcess()
    first = side.call(os.getpid)
    with pytest.raises(ValueError, match="invalid literal"):
        side.call(int, "seven")
    assert side.call(os.getpid) == first != os.getpid()
    with pytest.raises(EOFError):
        side.call(os._exit, 1)
    assert side.call(os.getpid) != first
