"""The words that narrow a finding, such as "uncontrolled" and "metastatic", from data/qualifiers.toml."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

from ml.datafiles import read_rules
from ml.language.words import keys_in

Phrases = tuple[frozenset[str], ...]


@dataclass(frozen=True, eq=False)
class Qualifier:
    name: str
    shown_by: Phrases
    opposites: Phrases
    terms: frozenset[str]
    beside: tuple[str, ...]
    passing: bool | None
    loose: bool

    def said_by(self, words: frozenset[str]) -> bool | None:
        """What a name's words say. The longer phrase wins, so "poorly controlled" is not "controlled"."""
        ayes, noes = (max((len(p) for p in side if p <= words), default=0) for side in (self.shown_by, self.opposites))
        return ayes >= noes if ayes or noes else None


@lru_cache(maxsize=50_000)
def qualifier_named(words: str) -> Qualifier | None:
    return _by_wording().get(keys_in(words))


@cache
def _by_wording() -> dict[tuple[str, ...], Qualifier]:
    table: dict[tuple[str, ...], Qualifier] = {}
    for name, entry in read_rules("ml.deepenroll", "qualifiers").items():
        wordings = [name, *entry.get("words", ())]
        qualifier = Qualifier(
            name,
            _phrases({*wordings, *entry.get("implied_by", ())}.difference(entry.get("not_shown_by", ()))),
            _phrases(entry.get("opposites", ())),
            frozenset(entry.get("terms", ())),
            tuple(entry.get("beside", ())),
            entry.get("passing"),
            entry.get("loose", False),
        )
        table |= dict.fromkeys(map(keys_in, wordings), qualifier)
    return table


def _phrases(wordings: Iterable[str]) -> Phrases:
    return tuple(frozenset(keys_in(wording)) for wording in wordings)
