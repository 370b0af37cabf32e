"""The words that say how bad a finding is, wherever they stand: "severe asthma", "asthma, mild", "NSCLC stage IIIB"."""

import re
from collections.abc import Sequence

from ml.language.datafiles import any_of, listed, settings
from ml.language.terminology import Mention

_WORDING = settings("notes")
_STAGE = r"(?:stage|grade|class) (?:[0-5]|IV|I{1,3}|V)[ABC]?\d?"
_WORD = rf"(?:non[ -]|(?:mild|moderate)[ -]to[ -])?{any_of(_WORDING['qualifiers'].split())}"
_LEADING = re.compile(rf"\b(?:(?:{_WORD}|{_STAGE})[ -]){{1,4}}\Z", re.I)
_PREDICATE = any_of(listed(_WORDING["trailing_qualifiers"]))
# After a comma or bracket a word must end its phrase, or it would belong to the next finding.
_TRAILING = re.compile(
    rf"(?:,? \(?| is | was )(?P<stage>{_STAGE})\b(?! \w{{4}})"
    rf"|(?:, | \(| is | was | remains | are )(?P<word>{_PREDICATE})"
    r"(?= ?[,.;)]| (?:and|on|with|by|in|but|despite)\b|\Z)",
    re.I,
)


def qualifiers_of(sentence: str, mention: Mention, mentions: Sequence[Mention]) -> str:
    """In lower case and ready to stand before the term's name."""
    leading = _LEADING.search(sentence[max(0, mention.start - 60) : mention.start])
    words = [leading[0].replace("-", " ").strip()] if leading else []
    trailing = _TRAILING.match(sentence, mention.end)
    if trailing and not any(mention.end < other.start <= trailing.end() + 1 for other in mentions):
        words.append((trailing["stage"] or trailing["word"]).replace("-", " "))
    return "".join(f"{word.lower()} " for word in words)
