"""Words reduced to one spelling, so that "Renal tumours" and "kidney tumor" compare equal."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

from ml.language.datafiles import listed, settings

ROMAN = {"I": 1, "II": 2, "III": 3, "IV": 4, "V": 5}

_WORD = re.compile(r"([^\W\d_]+|\d+(?:\.\d+)?|\+)(?:['’][sS]\b)?")
_BRITISH = re.compile(r"ae(?=[a-z]{2})|oe(?=[a-z]{2}|a)|(?<=[a-z]{3})our(?=s?$)|is(?=ation|ed$|ing$)|leuc|sulph")
_AMERICAN = {"ae": "e", "oe": "e", "our": "or", "is": "iz", "leuc": "leuk", "sulph": "sulf"}
_TAKEN_FOR_ASCII = str.maketrans("İıſ\u212a", "IisK")
_NUMBERED = {"type", "stage", "class", "grade", "factor", "angiotensin"}
_IN_DIGITS = {numeral.lower(): str(number) for numeral, number in ROMAN.items()} | {"one": "1", "two": "2"}


class Word(NamedTuple):
    start: int
    end: int
    key: str


def words_in(text: str) -> list[Word]:
    """Runs of letters, numbers and plus signs. "CD4" is two words, so that it equals "CD-4"."""
    words = []
    key = ""
    for found in _WORD.finditer(text):
        previous, key = key, key_of(found[1])
        if previous in _NUMBERED:
            key = _IN_DIGITS.get(key, key)
        words.append(Word(*found.span(), key))
    return words


def keys_in(text: str) -> tuple[str, ...]:
    keys = tuple(map(key_of, _WORD.findall(text)))  # Much quicker, and right unless a numeral follows "type".
    return keys if _NUMBERED.isdisjoint(keys) else tuple(word.key for word in words_in(text))


@lru_cache(maxsize=50_000)
def key_of(word: str) -> str:
    plain = _plain(word)
    return _equivalents().get(plain, plain)


def with_plain_letters(text: str) -> str:
    """For text that patterns read in any case, so that what they match can be looked up by its lower case.

    `re` takes İ, ı, ſ and the kelvin sign for ASCII letters. No character moves.
    """
    return text.translate(_TAKEN_FOR_ASCII)


@cache
def word_list(name: str) -> frozenset[str]:
    """The keys of one list in words.toml."""
    return frozenset(key for word in settings("words")[name].split() for key in keys_in(word))


def _plain(word: str) -> str:
    if len(word) > 2 and word.endswith("s") and word[:-1].isupper():
        word = word[:-1]  # As in "UTIs".
    word = word.lower()
    if not word.isascii():
        word = "".join(c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))
    word = _BRITISH.sub(lambda found: _AMERICAN[found[0]], word)
    if len(word) <= 3 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "shes", "xes")) else word[:-1]


@cache
def _equivalents() -> dict[str, str]:
    groups = (group.split() for group in listed(settings("words")["equivalent"]))
    return {_plain(word): _plain(group[0]) for group in groups for word in group}
