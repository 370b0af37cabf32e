"""Words cut to their first letters, so that "wheezes" meets "wheezing", and how much each one tells."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from ml.language.words import keys_in

STEM_LETTERS = 6
LEAST_SEEN = 5

Rarity = dict[str, float]  # A stem that is not listed is as rare as the stem "".


@lru_cache(maxsize=50_000)
def stems_of(text: str) -> frozenset[str]:
    return frozenset(key[:STEM_LETTERS] for key in keys_in(text) if len(key) > 2 and not key[0].isdigit())


def rarity_among(texts: Sequence[str]) -> Rarity:
    counts = Counter(stem for text in texts for stem in stems_of(text))
    seen = {stem: count for stem, count in sorted(counts.items()) if count >= LEAST_SEEN} | {"": 0}
    return {stem: round(math.log(1 + len(texts) / (count + LEAST_SEEN)), 2) for stem, count in seen.items()}
