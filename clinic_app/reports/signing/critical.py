"""Finds the sentences of a report that someone must be told of. No Django."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from ml.datafiles import read_rules
from ml.errors import BadInput
from ml.language.negation import context_of
from ml.language.sentences import split_sentences

Entry = Mapping[str, Any]  # As in data/critical.toml.
MAX_ENTRIES, MAX_WORDINGS, MAX_WORDING_CHARACTERS = 200, 30, 100
MAX_MINUTES = 30 * 24 * 60
_FEW_WORDS = r"(?:\W+(?!(?:no|not|never|without)\b)\w+){0,8}?"


@dataclass(frozen=True)
class Critical:
    finding: str
    sentence: str
    minutes: int


def shipped_list(modality: str) -> list[Entry]:
    return read_rules("clinic_app.reports", "critical")[modality]


def check_entry(entry: Entry) -> None:
    if len(entry["wordings"]) > MAX_WORDINGS:
        raise BadInput(f"A finding may have {MAX_WORDINGS} wordings at most; split it in two.")
    for wording in (entry["name"], *entry["wordings"]):
        if not re.search(r"\w", wording) or wording.count("*") > 2 or len(wording) > MAX_WORDING_CHARACTERS:
            limits = f"at most two stars, and at most {MAX_WORDING_CHARACTERS} characters"
            raise BadInput(f"“{wording[:40]}” cannot be looked for. A wording has a word, {limits}.")


def critical_findings(entries: Sequence[Entry], texts: Iterable[str]) -> list[Critical]:
    """One for each entry that a sentence asserts or suspects, with the first such sentence."""
    sentences = [sentence for text in texts for sentence in split_sentences(text)]
    found = []
    for entry in entries:
        pattern = _any_of([entry["name"], *entry["wordings"]])
        if stated := next((sentence for sentence in sentences if _asserts(sentence, pattern)), None):
            found.append(Critical(entry["name"], stated, entry["minutes"]))
    return found


def _any_of(wordings: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(_pattern, wordings)), re.IGNORECASE)


@cache
def _innocent() -> re.Pattern[str]:
    return _any_of(read_rules("clinic_app.reports", "critical")["innocent"])


def _pattern(wording: str) -> str:
    phrases = (r"s?\W+".join(re.findall(r"\w+", phrase)) for phrase in wording.split("*"))
    return r"\b" + rf"s?{_FEW_WORDS}\W+".join(filter(None, phrases)) + r"s?\b"


def _asserts(sentence: str, pattern: re.Pattern[str]) -> bool:
    """Unless it is denied, or has ended for certain. A missed call costs more than a needless prompt."""
    if not pattern.search(sentence):
        return False
    innocent = [match.span() for match in _innocent().finditer(sentence)]
    spans = (match.span() for match in pattern.finditer(sentence))
    contexts = (context_of(sentence, a, b) for a, b in spans if not any(c <= a and b <= d for c, d in innocent))
    return any(not context.negated and (context.uncertain or not context.ended) for context in contexts)
