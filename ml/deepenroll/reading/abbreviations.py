"""Abbreviations that a trial coins for itself: "ED" is erectile dysfunction in one, and a department in another."""

import re

from ml.deepenroll.trial import Trial
from ml.language.terminology import terminology

_COINED = re.compile(r"\(([A-Z]{2,6})\)")
_CAPITALS = re.compile(r"\b[A-Z]{2,6}\b")
_WORD = re.compile(r"[^\W\d_][\w']*")
_LOOK_BACK = 100


def coined_in(trial: Trial) -> dict[str, str]:
    """The initials of the trial's conditions, and any given in brackets, where they stand for a known term."""
    names = [
        text[one.start : one.end] for text in (trial.title, *trial.conditions) for one in terminology().mentions(text)
    ]
    coined = {_initials(name): name for name in names if not terminology().mentions(_initials(name))}
    text = f"{trial.title}\n{trial.summary}\n{trial.eligibility}"
    for found in _COINED.finditer(text):
        name = " ".join(_WORD.findall(text, max(0, found.start() - _LOOK_BACK), found.start())[-len(found[1]) :])
        if _initials(name) == found[1] and [(one.start, one.end) for one in terminology().mentions(name)] == [
            (0, len(name))
        ]:
            coined[found[1]] = name
    return coined


def spelled_out(words: str, coined: dict[str, str]) -> str:
    for short, name in coined.items():
        words = re.sub(rf"(?<={re.escape(name)}) ?\({short}\)", " ", words, flags=re.I) if short in words else words
    return _CAPITALS.sub(lambda found: coined.get(found[0], found[0]), words)


def _initials(name: str) -> str:
    return "".join(word[0] for word in _WORD.findall(name)).upper()
