"""A simulated author, who knows what they will write and takes every suggestion that is right."""

import re
from collections.abc import Callable

_SENTENCE_END = re.compile(r"(?<=[.?!])\s+")


def typeable(text: str) -> str:
    """The sentences that de-identification has left whole."""
    return " ".join(sentence for sentence in sentences_in(text) if "XXXX" not in sentence)


def sentences_in(text: str) -> list[str]:
    return _SENTENCE_END.split(text)


def keys_to_type(text: str, suggest: Callable[[str], str]) -> int:
    """A key takes the suggestion if all of it is right, else its first word if that is, else types a character."""
    done = keys = 0
    while done < len(text):
        offered = suggest(text[:done])
        first_word = "".join(re.findall(r"^\s*\S+", offered))
        if text.startswith(offered, done):
            done += len(offered) or 1
        else:
            done += len(first_word) if f"{text} ".startswith(f"{first_word} ", done) else 1
        keys += 1
    return keys
