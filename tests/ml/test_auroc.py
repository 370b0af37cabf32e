import math
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.auroc import auroc

SCORES = st.lists(st.integers(0, 5), min_size=1, max_size=12)


@given(SCORES, SCORES)
def test_auroc_is_the_share_of_pairs_in_the_right_order(cases, others):
    expected = mean((case > other) + (case == other) / 2 for case in cases for other in others)
    assert auroc([True] * len(cases) + [False] * len(others), cases + others) == pytest.approx(expected)


def test_auroc_is_undefined_without_cases():
    assert math.isnan(auroc([False, False], [0.1, 0.2]))
