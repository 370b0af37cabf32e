import json

import pytest

from clinic_app.files.documents import json_in


@pytest.mark.parametrize(("sent", "read"), [("a\0b", "a b"), ("a\\\0", "a\\ "), ("C:\\u0000", "C:\\u0000")])
def test_nul_becomes_a_space_and_text_that_only_looks_like_it_stays(sent, read):
    assert json_in(json.dumps(sent)) == read
