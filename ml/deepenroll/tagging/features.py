"""What the tagger sees of each word: its vector's row, its spelling, and the kind of term that it is part of."""

import re
import zlib
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ml.language.terminology import Mention

WORD = re.compile(r"[^\W\d_][^\W_]*|\d+(?:[.,]\d+)*|\S")
CLUE_ROWS = 6_000
_DIGITS = re.compile(r"\d")


def form_of(word: str) -> str:
    return _DIGITS.sub("0", word.lower()) if word[0].isdigit() and len(word) > 2 else word.lower()


def features_of(
    words: Sequence[re.Match[str]], mentions: Sequence[Mention], rows: Mapping[str, int]
) -> NDArray[np.int64]:
    """[words, 7]: the row of the word's vector (0 if it has none), then six rows of hashed clues."""
    table, later, end = [], list(reversed(mentions)), -1
    for word in words:
        while later and later[-1].end <= word.start():
            later.pop()
        term = ""
        if later and later[-1].start <= word.start():
            term = f"{later[-1].term.kind} {later[-1].start == word.start()} {later[-1].end <= word.end()}"
        spacing = "joined" if end == word.start() else "apart"
        table.append((rows.get(form_of(word[0]), 0), *_spelling(word[0]), _row(f"term {term}"), _row(spacing)))
        end = word.end()
    return np.array(table, np.int64)


@lru_cache(maxsize=50_000)
def _spelling(word: str) -> tuple[int, ...]:
    shape = re.sub(r"(.)\1+", r"\1\1", re.sub("[a-z]", "a", re.sub("[A-Z]", "A", _DIGITS.sub("0", word))))
    lower = word.lower()
    return _row(f"shape {shape}"), _row(f"{lower[:3]}-"), _row(f"-{lower[-2:]}"), _row(f"--{lower[-4:]}")


@lru_cache(maxsize=50_000)
def _row(clue: str) -> int:
    return zlib.crc32(clue.encode(errors="replace")) % CLUE_ROWS
