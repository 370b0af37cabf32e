"""The kinds of word that the guards tell apart, by the lists in data/guards.toml."""

from collections.abc import Iterable
from enum import Enum, auto
from functools import cache, lru_cache

from ml.clara.datafiles import listed, rules
from ml.clara.words import NUMBER, Words, parts

NUMBER_BLANK, FINDING_BLANK, DESCRIPTION_BLANK = "[number]", "[finding]", "[description]"
ENDING_BLANK = "[finish this sentence]"
MOST_CHOICES = 6


class Kind(Enum):
    """From the least telling to the most. data/guards.toml says when each may be suggested."""

    PLAIN = auto()
    ANATOMY = auto()
    UNLISTED = auto()
    DESCRIPTIVE = auto()
    QUALIFIER = auto()
    NEVER_UNPROMPTED = auto()


@lru_cache(maxsize=16_384)
def kind_of(word: str) -> Kind:
    """A compound that is not listed whole is of the kind of its most telling part."""
    if word in _kinds():
        return _kinds()[word]
    if len(its_parts := [part for part in parts(word) if part]) > 1:
        return max(map(kind_of, its_parts), key=lambda kind: kind.value)
    if word.endswith(tuple(listed("guards", "wording", "procedure_endings"))):
        return Kind.NEVER_UNPROMPTED
    if any(map(str.isdigit, word)):  # A vertebra or an electrode.
        return Kind.QUALIFIER
    return Kind.UNLISTED if any(map(str.isalpha, word)) else Kind.PLAIN


def is_qualifier(word: str) -> bool:
    return kind_of(word) is Kind.QUALIFIER


def only_qualifies(words: Words) -> bool:
    """Whether a phrase names no finding, as "right lower lobe" does not."""
    places = listed("guards", "wording", "places")
    findings = listed("guards", "wording", "standing_alone") | listed("guards", "qualifiers", "diagnosis")
    return findings.isdisjoint(words) and all(is_qualifier(word) or word in places for word in words)


def denies(words: Words) -> bool:
    return not listed("guards", "wording", "denials").isdisjoint(words)


def is_harmless(sentence: Words, place: int) -> bool:
    """Whether the word stands in a set phrase, where it states nothing about the patient."""
    starts = ((phrase, place - phrase.index(sentence[place])) for phrase in _harmless() if sentence[place] in phrase)
    return any(start >= 0 and sentence[start : start + len(phrase)] == phrase for phrase, start in starts)


def with_articles_agreeing(words: Words, start: int = 0) -> Words:
    """From `start` on. Before a blank it is "a"."""
    return tuple(
        ("an" if after[0] in "aeiou" else "a") if word in ("a", "an") and after and place >= start else word
        for place, (word, after) in enumerate(zip(words, (*words[1:], ""), strict=False))
    )


def blank_for(word: str) -> str:
    """What a draft leaves in place of a detail that it does not know, as one word. Empty where no blank would do."""
    if answers := choices().get(word):
        return f"[{'|'.join(answers)}]" if len(answers) <= MOST_CHOICES else "[electrode]"
    describing = (Kind.DESCRIPTIVE, Kind.QUALIFIER)
    return NUMBER_BLANK if word == NUMBER else DESCRIPTION_BLANK if kind_of(word) in describing else ""


def sizes_in(words: Iterable[str]) -> frozenset[str]:
    return listed("guards", "choices", "size").intersection(words)


def in_every_form(details: Iterable[str]) -> frozenset[str]:
    """With each answer's other forms: "mild" gives "mildly", and "left" gives "left-sided"."""
    given = frozenset(details)
    stems = {word.removesuffix("ly") for word in given.intersection(choices())}
    return given | {form for stem in stems for form in (stem, f"{stem}ly", f"{stem}-sided") if form in choices()}


@cache
def choices() -> dict[str, Words]:
    """For a word that answers a question, such as which side, all the answers."""
    return {word: tuple(answers.split()) for answers in rules("guards")["choices"].values() for word in answers.split()}


@cache
def _harmless() -> list[Words]:
    return [tuple(phrase.split()) for phrase in rules("guards")["wording"]["harmless"]]


@cache
def _kinds() -> dict[str, Kind]:
    tables = {
        Kind.PLAIN: "plain",
        Kind.ANATOMY: "anatomy",
        Kind.DESCRIPTIVE: "descriptive",
        Kind.QUALIFIER: "qualifiers",
        Kind.NEVER_UNPROMPTED: "never_unprompted",
    }
    return {word: kind for kind, name in tables.items() for word in " ".join(rules("guards")[name].values()).split()}
