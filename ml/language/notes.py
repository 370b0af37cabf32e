"""Turn a free-text note into facts."""

from dataclasses import dataclass
from datetime import date

from ml.language.sentences import split_sentences
from ml.records import Concept, Days, Fact, Kind, Sex

SENTENCE = Concept(Kind.NOTE, "Note")


@dataclass(frozen=True)
class Note:
    facts: tuple[Fact, ...]
    sex: Sex
    born: Days | None


def read_note(text: str, *, patient: str, written: date, source: str = "", visit: str = "") -> Note:
    facts = (Fact(patient, SENTENCE, recorded=written, quote=s, source=source, visit=visit) for s in split_sentences(text))
    return Note(tuple(facts), Sex.UNKNOWN, None)
