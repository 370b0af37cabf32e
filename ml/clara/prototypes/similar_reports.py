"""Find the past reports that are like a draft. Authors repeat themselves, so those foretell the rest of it."""

from collections import defaultdict
from math import exp, log

import numpy as np

from ml.clara.anchors import named_anchors
from ml.clara.candidates import Query, SimilarReport
from ml.clara.prototypes.documents import AUTHOR, FINDING, OPENING, SECTION, SENTENCE, IndexedReport, author_key, term
from ml.clara.prototypes.postings import Postings, best
from ml.studies import ANCHORS, Modality

REPORTS_TO_FORETELL, REPORTS_TO_FINISH_FROM, REPORTS_TO_DRAFT_FROM = 32, 48, 500
OWN_WEIGHT = 4  # An author's own use of a sentence, against a colleague's.
# What a report's likeness to a draft gains for each thing that they share, times the logarithm of its rarity.
BY_SENTENCE, BY_LAST_SENTENCE, BY_OPENING, BY_ANCHOR, BY_AUTHOR = 0.2, 0.3, 0.4, 1 / 6, 2 / 3
FOR_AN_ANCHOR, FOR_ANOTHER_ANCHOR = 2.0, -1.0  # The same, for a draft that has nothing but its anchors.
GREATEST_LIKENESS = 300  # So that a very long draft's weights stay finite.


class SimilarReports:
    def __init__(self, postings: Postings, modality: Modality) -> None:
        self._postings, self._modality = postings, modality

    def foretold(self, query: Query) -> tuple[dict[int, float], dict[int, float]]:
        """The `kinship` and `follows` of each sentence of the likest reports, by its number in the index."""
        likeness, last = self._likeness(query), query.previous[-1] if query.previous else ""
        kinship: defaultdict[int, float] = defaultdict(float)
        follows: defaultdict[int, float] = defaultdict(float)
        similar, greatest = np.flatnonzero(likeness), likeness.max()
        for number in best(similar, likeness[similar], REPORTS_TO_FORETELL).tolist():
            weight, before = exp(likeness[number] - greatest), ""
            for section, key in self._report(number).fingerprints():
                if section == query.section:
                    sentence = self._postings.number_of(key, near=number)
                    kinship[sentence] += weight
                    follows[sentence] += weight * (before == last)
                before = key
        return kinship, follows

    def wanted_by(self, query: Query) -> tuple[SimilarReport, ...]:
        """Of equally like reports, the latest are taken."""
        if query.wants_reports:
            likeness, limit = self._likeness_in_anchors(query), REPORTS_TO_DRAFT_FROM
            groups = [self._having(SECTION, query.section)]
        elif query.unfinished:
            likeness, limit = self._likeness(query), REPORTS_TO_FINISH_FROM
            groups = [self._having(OPENING, query.section, *words) for words in query.unfinished]
        else:
            return ()
        chosen = sorted({number for group in groups for number in best(group, likeness[group], limit).tolist()})
        likeness = likeness.clip(max=GREATEST_LIKENESS)
        return tuple(SimilarReport(self._report(one).words_in(query.section), float(likeness[one])) for one in chosen)

    def _likeness(self, query: Query) -> np.ndarray:
        clues = {(SENTENCE, key): BY_SENTENCE for key in query.previous}
        clues |= {(SENTENCE, key): BY_LAST_SENTENCE for key in query.previous[-1:]}
        clues |= {(FINDING, anchor): BY_ANCHOR for anchor in named_anchors(self._modality, query.anchors)}
        clues |= {(AUTHOR, author_key(query.author)): BY_AUTHOR} if query.author else {}
        openings = {(OPENING, query.section, *words): BY_OPENING for words in query.openings}
        likeness = np.zeros(len(self._postings))
        for clue, weight in (*clues.items(), *openings.items()):
            if len(reports := self._having(*clue)):
                likeness[reports] += weight * log(len(self._postings) / len(reports))
        return likeness

    def _likeness_in_anchors(self, query: Query) -> np.ndarray:
        wanted, likeness = named_anchors(self._modality, query.anchors), np.zeros(len(self._postings))
        for anchor in ANCHORS[self._modality]:
            likeness[self._having(FINDING, anchor)] += FOR_AN_ANCHOR if anchor in wanted else FOR_ANOTHER_ANCHOR
        if query.author:
            likeness[self._having(AUTHOR, author_key(query.author))] += log(OWN_WEIGHT)
        return likeness

    def _having(self, kind: str, *words: str) -> np.ndarray:
        return self._postings.matches("report", term(kind, *words))

    def _report(self, number: int) -> IndexedReport:
        return IndexedReport(**self._postings.record(number))
