"""How completion cuts a sentence into words, and writes words out again."""

import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import zip_longest

Words = tuple[str, ...]

GAP = "_"  # Stands where a name, an identifier, a de-identification mark or a blank was. Never suggested.
NUMBER = "#"  # Stands for any number, so that one report's values never reach another.
STOP = "."
WHOLE_PREFIX = 4
OPENING_WORDS = 2

BLANK = re.compile(r"\[[^\[\]\n]{0,200}\]")  # Left for the author to fill. What it says states nothing.
# Dots that leave a sentence to be finished, but not inside a blank. The editor compiles it as JavaScript too.
TRAILING_OFF = re.compile(r"(?<=[^\s.…]) ?(?:…|\.{3})[.…]*(?![.…]|[^\[\]]{0,200}\])")
# What an impression leaves off a sentence of the findings. The editor compiles this too.
LEAD_IN = re.compile(r"(?:\(?\d{1,2}[.)]\s+|[-*•]\s*)?(?:there (?:is|are|was|were) (?:also )?(?:an? )?(?!no))?", re.I)

_WORD = re.compile(rf"\w+(?:(?:[-'’/]|(?<=\d)[.,:](?=\d))\w+)*|{BLANK.pattern}|\S")
_JOINT = re.compile(r"[-/]")
_ITEM_MARK = re.compile(r"\s*(?:\(?\d{1,2}[.)](?!\d)|[-*•])\s*")
_DEIDENTIFIED = re.compile(r"xxx|_", re.IGNORECASE)
# Vertebrae, electrodes, sleep stages and the electrode system are words, although they hold digits.
_WORD_WITH_DIGITS = re.compile(r"(?:[acflnopst]|fp)(?:\d|1[012])|10-20", re.IGNORECASE | re.ASCII)
_CLOSING = frozenset(".,;:)%?!")


def written_words(sentence: str) -> list[str]:
    """Words and punctuation as written, less the mark of a list item."""
    mark = _ITEM_MARK.match(sentence)
    return _WORD.findall(sentence, mark.end() if mark else 0)


def plain(word: str) -> str:
    """The form in which the index and the network know a word."""
    if word.isalpha() and "xxx" not in (lower := word.lower()):
        return lower
    if _DEIDENTIFIED.search(word) or not word.isprintable() or BLANK.match(word):
        return GAP
    if any(map(str.isnumeric, word)) and not _WORD_WITH_DIGITS.fullmatch(word):
        return NUMBER
    return word.lower()


def words_of(sentence: str) -> Words:
    return tuple(map(plain, written_words(sentence)))


def finished(words: Sequence[str]) -> Words:
    """A whole sentence, with exactly one full stop at its end; empty if it has no word."""
    end = len(words)
    while end and words[end - 1] in _CLOSING - {")", "%"}:
        end -= 1
    return (*words[:end], STOP) if any(word[0].isalpha() for word in words) else ()


def opening(sentence: Words) -> Words:
    return sentence[:OPENING_WORDS]


def parts(word: str) -> list[str]:
    return _JOINT.split(word)


def unbegun_parts(word: str, letters: str) -> Iterator[str]:
    """The parts of a word that the author has not begun. "F" is no beginning of "F7", whose digit gives the side."""
    for part, typed in zip_longest(parts(word), parts(letters), fillvalue=""):
        if not typed or any(map(str.isdigit, part[len(typed) :])):
            yield part


def is_closing(word: str) -> bool:
    """Whether it follows the word before with no space."""
    return word in _CLOSING


def as_a_sentence(text: str) -> str:
    """With a capital at its start, whichever choice is taken from a blank there."""
    blank = BLANK.match(text)
    if blank and "|" in blank[0]:
        return re.sub(r"[\[|] ?\w", lambda start: start[0].upper(), blank[0]) + text[blank.end() :]
    return text[:1].upper() + text[1:]


def is_in_capitals(text: str) -> bool:
    """Whether its author writes in them. A word or two may be abbreviations."""
    return text.isupper() and len(text.split()) > 2


def joined(words: Iterable[str], after: str = "") -> str:
    """`words` as text to append to `after`."""
    text, last = "", after[-1:]
    for word in words:
        text += word if is_closing(word) or not last.strip("( \t\r\n") else f" {word}"
        last = word[-1]
    return text


def matching(prototype: Words, place: int, words: Words) -> int:
    """How many of the last `words` (up to three) precede `place`, or `WHOLE_PREFIX` if they are all that does."""
    if place == len(words) and prototype[:place] == words:
        return WHOLE_PREFIX
    length, longest = 0, min(place, len(words), WHOLE_PREFIX - 1)
    while length < longest and prototype[place - 1 - length] == words[-1 - length]:
        length += 1
    return length


def fingerprint(words: Iterable[str]) -> str:
    return blake2b(" ".join(words).encode(errors="replace"), digest_size=8).hexdigest()
