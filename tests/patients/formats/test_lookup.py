from hypothesis import given
from hypothesis import strategies as st

from clinic_app.patients.formats.lookup import Lookup


@given(st.lists(st.tuples(st.sampled_from("abcdefg"), st.none() | st.integers(0, 3))), st.integers(1, 4))
def test_it_answers_as_a_dict_would_while_holding_little(steps, most_in_memory):
    lookup, plain = Lookup(most_in_memory), {}
    for key, value in steps:
        if value is not None:
            lookup.put(key, value)
            plain[key] = value
        assert lookup[key] == plain.get(key)
        assert len(lookup) <= most_in_memory
