"""Choose a draft's sentences, by changing one at a time while the draft comes closer to the clinic's reports."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ml.clara.datafiles import rules
from ml.clara.drafting.impression import is_notable
from ml.clara.guards.claims import claims
from ml.clara.words import Words
from ml.studies import Modality

REPORTS_GROWN, CHANGES_KEPT = 3, 12
MOST_SENTENCES_OF_A_SHORT_DRAFT = 8


class Placed(NamedTuple):
    place: float  # Where it usually stands in a report, from 0 to 1.
    words: Words


Selection = frozenset[Placed]


def best_selection(
    modality: Modality,
    stock: Sequence[Placed],
    past: Iterable[Iterable[Placed]],
    merits: Callable[[Sequence[Selection]], np.ndarray],
) -> Selection:
    """The best choice from `stock` that grows from one of the most typical `past` reports."""

    known: dict[Selection, float] = {}

    def ranked(selections: Iterable[Selection]) -> list[Selection]:
        """Best first. Drafts that grow from different reports soon meet, so none is scored twice."""
        distinct = dict.fromkeys(selections)
        if new := [one for one in distinct if one not in known]:
            known.update(zip(new, merits(new).round(9).tolist(), strict=True))
        return sorted(distinct, key=known.__getitem__, reverse=True)

    def adding(selection: Selection, new: Placed) -> Selection:
        return frozenset([new, *(one for one in selection if not clash(modality, new.words, one.words))])

    def changes(selection: Selection, among: Sequence[Placed]) -> Iterator[Selection]:
        """A new sentence goes to its usual place, or to that of one that it ousts."""
        for new in among:
            yield (changed := adding(selection, new))
            yield from (changed - {new} | {Placed(place, new.words)} for place, _ in sorted(selection - changed))
        yield from (selection - {one} for one in sorted(selection))

    def improved(selection: Selection, among: Sequence[Placed] = stock) -> Selection:
        """Scoring the whole stock in a long draft is slow, so there the best changes are followed up first."""
        while True:
            best = ranked([selection, *changes(selection, among)])[:CHANGES_KEPT]
            if best[0] == selection:
                return selection
            promising = {words for option in best for _, words in option - selection}
            shortlist = [one for one in among if one.words in promising]
            is_slow = among is stock and len(best[0]) > MOST_SENTENCES_OF_A_SHORT_DRAFT
            selection = improved(best[0], shortlist) if is_slow else best[0]

    starts = ranked(reduce(adding, sentences, Selection()) for sentences in ((), *past))
    if len(first := improved(starts[0])) > MOST_SENTENCES_OF_A_SHORT_DRAFT:
        return first  # It has room for all the usual sentences, so another start would end much the same.
    return ranked([first, *map(improved, starts[1:REPORTS_GROWN])])[0]


def in_order(modality: Modality, sentences: Iterable[Placed]) -> list[Words]:
    """Each in its usual place, except that "otherwise clear" waits until every finding has been stated."""
    ordered = [words for _, words in sorted(sentences)]
    if not any(is_about_the_rest(modality, words) for words in ordered):
        return ordered
    end = max((number for number, words in enumerate(ordered, 1) if is_notable(modality, words)), default=0)
    return [*sorted(ordered[:end], key=lambda words: is_about_the_rest(modality, words)), *ordered[end:]]


@lru_cache(maxsize=4096)
def is_about_the_rest(modality: Modality, words: Words) -> bool:
    return any(claim.partial for claim in claims(modality, words))


@lru_cache(maxsize=65_536)
def clash(modality: Modality, one: Words, other: Words) -> bool:
    """Whether two sentences contradict or repeat each other."""
    if one == other or _subjects(modality, one) & _subjects(modality, other):
        return True
    return any(a.contradicts(b) for a in claims(modality, one) for b in claims(modality, other))


@lru_cache(maxsize=4096)
def _subjects(modality: Modality, words: Words) -> frozenset[str]:
    """The findings that it names and the parts that it calls normal. What one phrase denies at once is one subject."""
    made = claims(modality, words)
    phrases = groupby((claim for claim in made if not claim.named), key=lambda claim: (claim.first, claim.last))
    named = {claim.finding for claim in made if claim.named}
    named |= {", ".join(claim.finding for claim in its) for _, its in phrases}
    if any(claim.present for claim in made):
        return frozenset(named)
    parts = rules("templates")[modality].get("parts", {})
    return frozenset(named | {part for part, its in parts.items() if set(its.split()).intersection(words)})
