"""Take names and identifiers out of a report's sentences before anything learns from them."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby, takewhile

from ml.clara.datafiles import listed, rules
from ml.clara.guards.word_kinds import Kind, denies, kind_of
from ml.clara.reports import PastReport, Sentences
from ml.clara.starters import starters
from ml.clara.words import GAP, NUMBER, Words, finished, plain, written_words
from ml.language.sentences import split_sentences
from ml.studies import Modality

LONGEST_SENTENCE_WORDS = 80
LONGEST_WORD = 40


def anonymous_sentences(reports: Iterable[PastReport], is_known: Callable[[str], bool]) -> list[Sentences]:
    """Each report's sentences, with `GAP` for whatever could be a name and `NUMBER` for each number.

    Words are in lower case, except abbreviations and eponyms. `is_known` vouches for words of earlier reports.
    """
    written = [(report, _written_sentences(report)) for report in reports]

    @cache
    def is_familiar(word: str) -> bool:
        clinical = len(word) > 7 and word.endswith(tuple(listed("names", "clinical_endings")))
        shipped = word in spellings() or word in listed("names", "openings")
        is_listed = kind_of(word) is not Kind.UNLISTED and word not in listed("guards", "never_unprompted", "date")
        if len(its_parts := _parts(word)) > 1 and all(map(is_familiar, its_parts)):
            return True
        return clinical or shipped or is_listed or is_known(word)

    distinct = {words for _, sentences in written for _, words in sentences}
    vouched_for = {word for words in distinct for word in _not_where_a_name_stands(words, is_familiar)}

    def is_ordinary(word: str) -> bool:
        return word in vouched_for or is_familiar(word)

    return [_anonymous(report, sentences, is_ordinary) for report, sentences in written]


@cache
def spellings() -> dict[str, str]:
    """The words that ship with the product, each as it is written inside a sentence."""
    sentences = [written_words(starter.text) for modality in Modality for starter in starters(modality)]
    opening = [first.lower() if first.istitle() else first for first, *_ in sentences]
    inner = [word for words in sentences for word in words[1:]]
    return {plain(word): word for word in (*opening, *inner, *listed("names", "capitalised"))}


def _written_sentences(report: PastReport) -> Sentences:
    sentences = [(section, written_words(one)) for section, text in report.sections() for one in split_sentences(text)]
    return [(section, whole) for section, words in sentences if (whole := finished(words))]


def _anonymous(report: PastReport, sentences: Sentences, is_ordinary: Callable[[str], bool]) -> Sentences:
    private = {part for name in report.private for part in _parts(name) if len(part) > 1}
    # What is a name once is a name throughout its report.
    for _, words in sentences:
        names = (*(word for place, word in enumerate(words) if _looks_like_a_name(words, place)), *_introduced(words))
        private.update(part for name in names for part in _parts(name) if part not in spellings())

    def shown(words: Words, place: int) -> str:
        word, form = words[place], plain(words[place])
        if form in (GAP, NUMBER):
            return form
        if len(word) > LONGEST_WORD or not private.isdisjoint(_parts(word)) or _looks_like_a_name(words, place):
            return GAP
        if form in listed("names", "blanked") or _has_no_capitals(word):
            return GAP
        if form in spellings() or not word[0].isalpha():
            return spellings().get(form, form)
        if any(map(str.isdigit, word)):
            return word
        if word == form:
            return word if is_ordinary(word) else GAP
        opens_a_name = place == 0 and _looks_like_a_name(words, 1)
        return form if not opens_a_name and (is_ordinary(form) or all(map(is_ordinary, _parts(form)))) else GAP

    return [
        (section, anonymous)
        for section, words in sentences
        if len(words) <= LONGEST_SENTENCE_WORDS and not _is_about_people(words)
        if (anonymous := finished([shown(words, place) for place in range(len(words))]))
    ]


def _parts(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def _is_about_people(words: Words) -> bool:
    return not listed("names", "about_people").isdisjoint(map(str.lower, words))


def _introduced(words: Words) -> Iterator[str]:
    """Strange words where a name would stand, as in "reviewed by quenby" or "quenby's film"."""
    cue, lower = re.compile(rules("names")["before_a_name"]), [word.lower() for word in words]
    for place, word in enumerate(lower):
        if word.endswith(("'s", "’s")):
            yield word[:-2]
        if cue.search(" ".join(lower[max(0, place - 3) : place])):
            yield from takewhile(lambda one: one[0].isalpha() and one not in spellings(), lower[place : place + 3])


def _not_where_a_name_stands(words: Words, is_familiar: Callable[[str], bool]) -> Iterator[str]:
    """The strange lower-case words that this sentence uses as only a common word is used."""
    lower = ("", "", *map(str.lower, words), "")
    for is_strange, run in groupby(range(2, len(lower) - 1), lambda place: not is_familiar(lower[place])):
        places = list(run)
        start, after = places[0], lower[places[-1] + 1]
        is_bare = start == 2 or lower[start - 1] in listed("names", "bare_after")
        leads_a_noun = len(places) == 1 and after.isalpha() and after not in _never_nouns()
        names_a_finding = lower[start - 2] in listed("names", "before_a_finding")
        is_listed = len(places) == 1 and lower[start - 1] in (",", "and") and denies(lower[:start])
        if is_strange and (not is_bare or leads_a_noun or names_a_finding or is_listed):
            yield from (words[place - 2] for place in places if words[place - 2].islower())


@cache
def _never_nouns() -> frozenset[str]:
    return listed("guards", "plain", "grammar") | listed("guards", "plain", "reporting")


def _has_no_capitals(word: str) -> bool:
    """In such a script nothing marks a name."""
    return word.isalpha() and word.lower() == word.upper()


def _looks_like_a_name(words: Words, place: int) -> bool:
    """Capitals inside a sentence, unless the whole sentence is written in them."""
    word = words[place]
    if place == 0 or word == word.lower() or plain(word) in (GAP, NUMBER) or any(map(str.isdigit, word)):
        return False
    usual = spellings().get(word.lower(), "")
    if usual != usual.lower() or (usual and words[place - 1] == ":"):
        return False
    return not "".join(words).isupper()
