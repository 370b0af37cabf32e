"""Find the places where a text names a term."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from ml.language.datafiles import listed, settings
from ml.language.terms import Entry, Term
from ml.language.words import Word, key_of, keys_in, word_list, words_in
from ml.records import Kind

_INSIDE_A_NAME = re.compile(r"[\s\-‐‑–/()\[\]'’®™\"\\]{0,12}")
_BEFORE_A_SUBTYPE = {"type", "stage", "+"}
_CONJUNCTIONS = {"or", "and", "nor"}
_DEGREES = {"mild", "moderate", "severe", "advanced"}
_LONGEST_ELISION = 3
_LONGEST_NAME = 14
_SHORTEST_STEMMED = 7


@dataclass(frozen=True, slots=True)
class Mention:
    start: int
    end: int
    term: Term
    others: tuple[Term, ...] = ()  # What else the words can mean: "testosterone" is a test and a drug.

    def meaning(self, kind: Kind) -> Term | None:
        return next((term for term in (self.term, *self.others) if term.kind is kind), None)


@dataclass(slots=True)
class _Node:
    """A place in the tree of names. A meaning of None marks words that only look like a term."""

    next: dict[str, "_Node"] = field(default_factory=dict)
    meanings: list[tuple[Term | None, str]] = field(default_factory=list)  # Each with its abbreviation, if any.


@dataclass(frozen=True, slots=True)
class _Match:
    first: int
    named_to: int  # Where the name ends, and any words that it takes in begin.
    last: int  # Exclusive, in words.
    terms: tuple[Term, ...]


class NameIndex:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._root = _Node()
        self._stems = {stem: entry.term for entry in entries for stem in entry.stems}
        self._stemmed = re.compile(f"[a-z]{{2,20}}?({'|'.join(self._stems)})")
        for entry in entries:
            for name in entry.names:
                self._add(keys_in(name), entry.term, _abbreviation(name))
        for phrase in listed(settings("words")["false_friends"]):
            self._add(keys_in(phrase), None)
        for entry in entries:
            for keys in _derived_names(entry):
                self._add(keys, entry.term, derived=True)

    def mentions(self, text: str) -> list[Mention]:
        words = words_in(text)
        matches = self._with_elided(text, words, list(self._longest_matches(text, words)))
        mentions: list[Mention] = []
        for match in matches:
            if not match.terms or _has_altering_affix(text, words, match):
                continue
            mention = Mention(words[match.first].start, words[match.last - 1].end, match.terms[0], match.terms[1:])
            if mentions and _restates(text, mentions[-1], mention):
                mention = replace(mentions.pop(), end=mention.end + text.startswith(")", mention.end))
            mentions.append(mention)
        return mentions

    def _add(self, keys: Iterable[str], term: Term | None, spelling: str = "", *, derived: bool = False) -> None:
        node = self._root
        for key in keys:
            if key not in node.next:
                node.next[key] = _Node()
            node = node.next[key]
        if not (derived and node.meanings) and (term, spelling) not in node.meanings:
            node.meanings.append((term, spelling))

    def _longest_matches(self, text: str, words: list[Word]) -> Iterator[_Match]:
        position = 0
        while position < len(words):
            match = None
            if not _glued(words, position):
                match = self._match_at(text, words, position) or self._match_by_stem(words, position)
            if match:
                match = _with_trailing_words(text, words, match)
                yield match
            position = match.last if match else position + 1

    def _match_at(self, text: str, words: list[Word], first: int) -> _Match | None:
        node, best = self._root, None
        for position in range(first, min(len(words), first + _LONGEST_NAME)):
            key = words[position].key
            if position > first and not _continues(text, words, position):
                break
            if key not in node.next:
                if (
                    position > first
                    and key in word_list("skipped_in_names")
                    and not self._begins_a_name(words, position)
                ):
                    continue
                break
            node = node.next[key]
            meanings = [term for term, spelling in node.meanings if _written_as(text, words, first, position, spelling)]
            if _glued(words, position + 1):
                before_value = words[position + 1].key[0].isdigit() and len(key) > 1
                meanings = [term for term in meanings if before_value and term and term.kind is Kind.MEASUREMENT]
            if meanings:
                best = _Match(first, position + 1, position + 1, tuple(dict.fromkeys(filter(None, meanings))))
        return best

    def _begins_a_name(self, words: list[Word], position: int) -> bool:
        """As "right" does in "acute right heart failure", where it is no side of "acute heart failure"."""
        node = self._root.next.get(words[position].key)
        return bool(node and position + 1 < len(words) and words[position + 1].key in node.next)

    def _match_by_stem(self, words: list[Word], position: int) -> _Match | None:
        """A drug that the vocabulary lacks still shows its class by its ending, as "-gliflozin" does."""
        key = words[position].key
        if len(key) < _SHORTEST_STEMMED or not (found := self._stemmed.fullmatch(key)):
            return None
        parent = self._stems[found[1]]
        term = replace(parent, id=key, name=key, parents=(parent.id,), maybe=(), broad=False, route="")
        return _Match(position, position + 1, position + 1, (term,))

    def _with_elided(self, text: str, words: list[Word], matches: list[_Match]) -> list[_Match]:
        """Add the terms that share words with a neighbour: "liver or kidney disease", "hepatitis B or C"."""
        owner = {position: match for match in matches for position in range(match.first, match.last)}
        for match in matches:
            keys = [word.key for word in words[match.first : match.named_to]]
            keys = [key for key in keys if key not in word_list("skipped_in_names")]
            if len(keys) < 2 or not match.terms:
                continue
            for candidates in (_elisions_before, _elisions_after):
                neighbour = match
                while found := self._elided(candidates(text, words, neighbour, keys, neighbour is not match), match):
                    span = range(found.first, found.last)
                    held = [owner[position] for position in span if position in owner]
                    # In "kidney failure or infection" the last word stands by itself.
                    if held and (found.first > match.first or not all(_gives_way(other, found) for other in held)):
                        break
                    neighbour = _with_trailing_words(text, words, found) if found.first > match.first else found
                    owner.update(dict.fromkeys(range(neighbour.first, neighbour.last), neighbour))
        return sorted(set(owner.values()), key=lambda match: match.first)

    def _elided(self, candidates: Iterable[tuple[int, int, list[str]]], beside: _Match) -> _Match | None:
        for first, last, keys in candidates:
            term = self.named(keys, beside.terms[0].kind)
            if term and term != beside.terms[0]:
                return _Match(first, last, last, (term,))
        return None

    def named(self, keys: Iterable[str], kind: Kind) -> Term | None:
        """The term with exactly these words, in this order."""
        node = self._root
        for key in keys:
            if key not in node.next:
                return None
            node = node.next[key]
        return next((term for term, _ in node.meanings if term and term.kind is kind), None)


def _elisions_before(
    text: str, words: list[Word], match: _Match, keys: list[str], in_list: bool
) -> Iterator[tuple[int, int, list[str]]]:
    """Spans just before a match, each with a name that it would make with the match's last words."""
    last = match.first
    while last > max(0, match.first - 2) and words[last - 1].key in _CONJUNCTIONS:
        last -= 1
    if not last or (last == match.first and _gap(text, words, last).strip() not in ("/", "," if in_list else "/")):
        return
    for first, cut in product(range(max(0, last - _LONGEST_ELISION), last), range(1, len(keys))):
        # In "severe renal or hepatic impairment", "severe" belongs to both.
        if words[first].key not in _DEGREES:
            yield first, last, [*(word.key for word in words[first:last]), *keys[cut:]]


def _elisions_after(
    text: str, words: list[Word], match: _Match, keys: list[str], in_list: bool
) -> Iterator[tuple[int, int, list[str]]]:
    """The word just after a match, with each name that it would make with the match's first words."""
    first = match.last
    while first < min(len(words), match.last + 2) and words[first].key in _CONJUNCTIONS:
        first += 1
    if first == len(words) or text[words[first].start : words[first].end] == "a":
        return
    joined = first > match.last or _gap(text, words, first).strip() in (
        "/",
        "," if in_list or len(words[first].key) == 1 else "/",
    )
    if joined and [word.key for word in words[first + 1 : first + 2]] != ["of"] and not _glued(words, first + 1):
        for cut in range(len(keys) - 1, 0, -1):
            yield first, first + 1, [*keys[:cut], words[first].key]


def _gives_way(held: _Match, elided: _Match) -> bool:
    """Whether a word is better read with its neighbour's help, as "alcohol" is in "alcohol or drug abuse"."""
    is_one_word = held.last - held.first == 1 and bool(held.terms)
    return is_one_word and held.terms[0].kind is elided.terms[0].kind


def _abbreviation(name: str) -> str:
    """The name, if its spelling and capitals matter: "DOE" is not "does", nor "ALL" "all"."""
    is_word = name != name.lower() and " " not in name and key_of(name) in word_list("also_ordinary_words")
    return name if is_word or _is_short(name) or (name.isalpha() and name.isupper()) else ""


def _is_short(name: str) -> bool:
    return name != name.lower() and len(name.rstrip("+")) <= 2


def _written_as(text: str, words: list[Word], first: int, last: int, abbreviation: str) -> bool:
    if not abbreviation:
        return True
    written = text[words[first].start : words[last].end].removesuffix("'s")
    is_word = words[first].key in word_list("also_ordinary_words")
    if written not in (abbreviation, f"{abbreviation}s"):
        forms = (abbreviation.lower(), f"{abbreviation.lower()}s")[: 2 if len(abbreviation) > 3 else 1]
        return not is_word and not _is_short(abbreviation) and written.lower() in forms
    neighbours = (*words[max(0, first - 2) : first], *words[last + 1 : last + 3])
    return not (is_word and any(len(word.key) > 5 and text[word.start : word.end].isupper() for word in neighbours))


def _derived_names(entry: Entry) -> Iterator[tuple[str, ...]]:
    """Turn "hip fracture" into "fracture of hip", and a cancer's site into each way of naming its cancer."""
    for organ, cancer in product(entry.sites, listed(settings("words")["cancer_nouns"])):
        yield keys_in(f"{organ} {cancer}")
        yield keys_in(f"{cancer} of {organ}")
    if entry.term.kind in (Kind.CONDITION, Kind.PROCEDURE):
        for *site, noun in map(keys_in, entry.names):
            if site and noun in word_list("nouns_with_a_site"):
                yield (noun, "of", *site)
            if site and noun == "disease" and entry.term.broad:
                for other in word_list("like_disease"):
                    yield from ((*site, other), (other, "of", *site))


def _gap(text: str, words: list[Word], position: int) -> str:
    return text[words[position - 1].end : words[position].start]


def _glued(words: list[Word], position: int) -> bool:
    """Whether this word is the latter part of something like "T4N0"."""
    if not 0 < position < len(words):
        return False
    before, word = words[position - 1], words[position]
    return before.end == word.start and "+" not in (before.key, word.key)


def _continues(text: str, words: list[Word], position: int) -> bool:
    gap = _gap(text, words, position)
    return bool(
        gap == " "
        or _INSIDE_A_NAME.fullmatch(gap)
        or (gap.rstrip() == "." and (len(words[position - 1].key) == 1 or words[position - 1].key == "st"))
        or (gap.strip() == "," and words[position].key in _BEFORE_A_SUBTYPE)
    )


def _with_trailing_words(text: str, words: list[Word], match: _Match) -> _Match:
    """Take in words that add nothing, so that "HIV infection" does not also name infection in general."""
    if not match.terms:
        return match
    trailing = word_list(f"after_{match.terms[0].kind}")
    last = match.last
    while last < len(words) and words[last].key in trailing and _gap(text, words, last) in (" ", "-", ") "):
        last += 1
    return replace(match, last=last)


def _has_altering_affix(text: str, words: list[Word], match: _Match) -> bool:
    """As in "pseudo-gout" and "stroke-like"."""
    first = match.first
    if text.startswith("-like", words[match.last - 1].end):
        return True
    return first > 0 and words[first - 1].key in word_list("altering_prefixes") and _gap(text, words, first) == "-"


def _restates(text: str, earlier: Mention, later: Mention) -> bool:
    """As in "myocardial infarction (MI)"."""
    return earlier.term == later.term and text[earlier.end : later.start].strip() in ("", "(", "[")
