"""A request, read into sentences and words."""

import re
from dataclasses import dataclass
from functools import lru_cache

from ml.clara.reports import Request, Section
from ml.clara.words import NUMBER, Words, finished, plain, words_of, written_words
from ml.errors import BadInput
from ml.language.sentences import sentence_spans, split_sentences

MAX_CHARACTERS = 20_000
MAX_ANCHORS, MAX_ANCHOR_CHARACTERS = 50, 200

_UNFINISHED_WORD = re.compile(r"[^\W_]+[-/]?\Z")
_SAME_SENTENCE = re.compile(r"\w| *\[?[a-z\d,;.)]")


@dataclass(frozen=True)
class Sentence:
    """`numbers` has the text of each number, by its place among the words."""

    words: Words
    numbers: tuple[tuple[int, str], ...] = ()

    @classmethod
    def of(cls, text: str) -> "Sentence":
        numbers = tuple((place, word) for place, word in enumerate(written_words(text)) if word[0].isdigit())
        return cls(finished(words_of(text)), numbers)


@dataclass(frozen=True)
class Draft:
    """The sentence at the caret is its finished `words`, then the `letters` of one that may not be finished."""

    section: Section
    earlier: tuple[Sentence, ...]
    previous: tuple[Sentence, ...]
    later: tuple[Sentence, ...]
    words: Words
    letters: str
    is_inside: bool = False  # The sentence goes on after the caret.

    @classmethod
    def of(cls, request: Request) -> "Draft":
        _check_limits(request)
        text = request.text
        # Whether the last sentence is over depends on what comes next, so try a word there.
        start = min(len(text), sentence_spans(f"{text} Next")[-1][0])
        typed = text[start:]
        written, letters = written_words(typed), ""
        if written and _UNFINISHED_WORD.search(typed[-50:]):
            parts = 2 if written[-1] in "-/" else 1
            written, letters = written[:-parts], "".join(written[-parts:])
        earlier, previous, later = map(sentences_of, (request.earlier, text[:start].rstrip(), request.later))
        words, letters = tuple(map(plain, written)), letters.lower()
        if letters and plain(letters) == NUMBER:
            words, letters = (*words, NUMBER), ""
        is_inside = bool(_SAME_SENTENCE.match(request.later)) or "[" in words
        return cls(request.section, earlier, previous, later, words, letters, is_inside)

    @property
    def sentences(self) -> list[Words]:
        """The section's, up to the caret."""
        return [words for words in (*(one.words for one in self.previous), self.words) if words]

    @property
    def authored(self) -> int:
        """How many of the sentence's words the author has at least begun."""
        return len(self.words) + bool(self.letters)

    def leads_to(self, sentence: Words) -> bool:
        """Whether the sentence at the caret could be finished as this one."""
        typed = len(self.words)
        return sentence[:typed] == self.words and any(word.startswith(self.letters) for word in sentence[typed:][:1])


@lru_cache(maxsize=256)
def sentences_of(text: str) -> tuple[Sentence, ...]:
    return tuple(one for one in map(Sentence.of, split_sentences(text)) if one.words)


def _check_limits(request: Request) -> None:
    if len(request.earlier) + len(request.text) + len(request.later) > MAX_CHARACTERS:
        raise BadInput(f"Completion reads drafts of up to {MAX_CHARACTERS:,} characters; this one is longer.")
    if len(request.anchors) > MAX_ANCHORS or any(len(anchor) > MAX_ANCHOR_CHARACTERS for anchor in request.anchors):
        raise BadInput(f"Give up to {MAX_ANCHORS} anchors, each of up to {MAX_ANCHOR_CHARACTERS} characters.")
