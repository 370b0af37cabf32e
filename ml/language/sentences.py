"""Split clinical text into sentences, keeping their exact places."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ml.language.datafiles import settings

# Text with no punctuation is cut here, so that work done per sentence stays linear in the text.
LONGEST_SENTENCE = 1_000

_CANDIDATE = re.compile(r"""(?P<stop>[.!?]["')\]]?)(?=\s|[A-Z][a-z])|\n""")
_WORD_BEFORE = re.compile(r"[\w./]*\Z")
_NEXT = re.compile(r"\s{0,200}(\S{0,30})")
_ITEM_OR_HEADING = re.compile(r"[ \t]{0,40}(?:[-*•·#]|\(?\d{1,2}[.)]\s|[A-Za-z][A-Za-z /]{0,40}:|\r?\n)")
_LOOK_BACK = 20
_WRAPPED_LINE = 55


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Start and end of each sentence, in order. Together they hold everything but white space."""
    cuts = [0]
    for found in _CANDIDATE.finditer(text):
        if _ends_sentence(text, found, cuts[-1]) if found["stop"] else _ends_line(text, found.start()):
            cuts.append(found.end())
    return [span for start, end in pairwise([*cuts, len(text)]) for span in _trimmed(text, start, end)]


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def _word_before(text: str, position: int) -> str:
    found = _WORD_BEFORE.search(text, max(0, position - _LOOK_BACK), position)
    return found[0] if found else ""


def _word_after(text: str, position: int) -> str:
    found = _NEXT.match(text, position)
    return found[1] if found else ""


def _ends_sentence(text: str, stop: re.Match[str], sentence_start: int) -> bool:
    if stop[0][0] != ".":
        return True
    before, after = _word_before(text, stop.start()), _word_after(text, stop.end())
    words = settings("sentences")
    if before.lower() in words["never_last"].split():
        return before == "MS" or before == "MR"  # In capitals these are diseases, not titles.
    if before.lower() in words["seldom_last"].split():
        return after[:1].isupper()
    if before.lower() in words["before_numbers"].split():
        return not after[:1].isdigit()
    if len(before) == 1 and before.isalpha():
        return after[:1].isupper() and after.lower().rstrip(".,;") not in words["species"].split()
    if before.isdigit() and len(before) <= 2 and stop.start() - sentence_start < _LOOK_BACK:
        return text[sentence_start : stop.start()].strip() != before  # An item's number stays with the item.
    return True


def _ends_line(text: str, position: int) -> bool:
    """Whether a line break was meant by the writer, and not put in to wrap a long line."""
    if _ITEM_OR_HEADING.match(text, position + 1):
        return True
    line = text[max(0, position - 2 * _WRAPPED_LINE) : position].rpartition("\n")[2].rstrip()
    if line.endswith(",") or _word_before(line, len(line)).lower() in settings("sentences")["unfinished"].split():
        return False
    return len(line) < _WRAPPED_LINE or _word_after(text, position)[:1].isupper()


def _trimmed(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        stop = end
        if end - start > LONGEST_SENTENCE:
            limit = start + LONGEST_SENTENCE
            gaps = (text.rfind(gap, start + LONGEST_SENTENCE // 2, limit) + 1 for gap in "\n;, ")
            stop = next(filter(None, gaps), limit)
        piece = text[start:stop]
        if piece.strip():
            yield stop - len(piece.lstrip()), start + len(piece.rstrip())
        start = stop
