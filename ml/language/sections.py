"""Which heading each sentence of a note stands under."""

import re
from collections.abc import Iterator

from ml.language.datafiles import any_of, listed, settings
from ml.language.negation import context_of
from ml.language.sentences import sentence_spans

_WORDING = settings("notes")
_SECTIONS = {heading: section for section, headings in _WORDING["sections"].items() for heading in listed(headings)}
_HEADING = re.compile(r"[#*\s]{0,6}([A-Za-z][A-Za-z /]{0,40}?)[*\s]{0,4}(:|\Z)")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
PRESENT = re.compile(rf"\b{any_of(listed(_WORDING['present']))}\b", re.I)


def sentences_in_sections(text: str) -> Iterator[tuple[str, str]]:
    """Each sentence with its section's key in data/notes.toml, or "" for none."""
    section, previous_end, only_heading = "", 0, False
    for start, end in sentence_spans(text):
        sentence = text[start:end]
        if _BLANK_LINE.search(text, previous_end, start) and not only_heading:
            section = ""
        heading = _HEADING.match(sentence)
        known = _SECTIONS.get(heading[1].lower()) if heading else None
        # "Mother: diabetes" under a family history is an entry, not a new heading.
        if known or (
            heading and (heading[2] or sentence[0] == "#") and not (section == "family" and _names_a_relative(sentence))
        ):
            section = known or ""
        elif "\n" not in text[previous_end:start] and PRESENT.search(sentence):
            section = ""
        previous_end, only_heading = end, bool(heading and (known or heading[2]) and heading.end() == len(sentence))
        yield sentence, section


def _names_a_relative(sentence: str) -> bool:
    return context_of(sentence, len(sentence), len(sentence)).family
