from collections import Counter
from math import exp, hypot, log, prod

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.clara.drafting import agreement
from ml.clara.drafting.agreement import Agreement
from ml.clara.words import words_of

TEXTS = st.lists(st.sampled_from(["no", "rib", "hila", "."]), max_size=9).map(tuple)


def runs(words, size):
    return Counter(words[at : at + size] for at in range(len(words) - size + 1))


@given(st.dictionaries(TEXTS.filter(bool), st.integers(1, 5), min_size=1), st.lists(TEXTS, min_size=1, max_size=4))
def test_scoring_many_sentences_at_once_matches_counting_their_runs(wordings, texts):
    def expected(measure):
        return sum(measure(other) * weight for other, weight in wordings.items()) / sum(wordings.values())

    def merit(words):
        worths = list(enumerate(agreement.WORTH_OF_RUNS, 1))
        shared = expected(lambda other: sum(worth * (runs(words, n) & runs(other, n)).total() for n, worth in worths))
        straying = abs(len(words) - agreement.STRETCH * expected(len))
        return shared - agreement.COST_OF_A_WORD * len(words) - agreement.COST_OF_STRAYING * straying

    assert Agreement(wordings).as_sentences(texts) == pytest.approx([merit(words) for words in texts])


@given(st.dictionaries(TEXTS.filter(bool), st.integers(1, 5), min_size=1), st.lists(TEXTS, min_size=1, max_size=4))
def test_scoring_many_reports_at_once_matches_comparing_each_with_each_wording(wordings, texts):
    def expected(measure):
        return sum(measure(other) * weight for other, weight in wordings.items()) / sum(wordings.values())

    def vector(words, size):
        comings = [(run, time) for run, times in runs(words, size).items() for time in range(times)]
        having = {(run, time): sum(runs(one, size)[run] > time for one in wordings) for run, time in comings}
        rarities = {coming: log(len(wordings) / max(1, count)) for coming, count in having.items()}
        return {coming: rarity / (hypot(*rarities.values()) + 1e-9) for coming, rarity in rarities.items()}

    def sameness(words, other):
        pairs = [(vector(words, size), vector(other, size)) for size in range(1, 5)]
        cosine = sum(ours[key] * theirs[key] for ours, theirs in pairs for key in ours.keys() & theirs.keys()) / 4
        return cosine * exp(-(((len(words) - len(other)) / agreement.USUAL_SPREAD_WORDS) ** 2) / 2)

    def share(words, size):
        shared = expected(lambda other: (runs(words, size) & runs(other, size)).total())
        return shared / max(1, max(len(words), expected(len)) - size + 1) + agreement.LEAST_SHARE

    def merit(words):
        overlap = prod(share(words, size) for size in range(1, 5)) ** (1 / 4)
        return overlap + agreement.WORTH_OF_SAMENESS * expected(lambda other: sameness(words, other))

    assert Agreement(wordings).as_reports(texts) == pytest.approx([merit(words) for words in texts])


def test_the_report_that_the_others_are_variants_of_agrees_best():
    texts = [
        words_of(f"The {part} are normal. No {finding} is seen.")
        for part, finding in (("hila", "mass"), ("ribs", "mass"), ("hila", "hernia"), ("ribs and hila", "free air"))
    ]
    assert Agreement(dict.fromkeys(texts, 1)).as_reports([(), *texts]).argmax() == 1
