"""What trials are about."""

from collections.abc import Iterable, Sequence

import numpy as np
from torch.nn import functional

from ml.deepenroll.bags import Bags
from ml.deepenroll.encoder import TextEncoder
from ml.deepenroll.relevance.stems import Rarity, stems_of
from ml.deepenroll.rules import rules
from ml.deepenroll.trial import Trial
from ml.language.negation import context_of
from ml.language.terminology import Term, terminology
from ml.records import Kind

SUMMARY_LETTERS = 1500


class Topics:
    """Each attribute has a row for each trial."""

    def __init__(self, trials: Sequence[Trial], encoder: TextEncoder, rarity: Rarity) -> None:
        vectors = encoder.encode([text for trial in trials for text in topic_texts(trial)])
        self.vectors = functional.normalize(vectors.view(len(trials), 3, encoder.width).sum(dim=1), dim=-1)

        titled = [asserted_terms(trial.title) for trial in trials]
        conditions = [_conditions(trial, terms) for trial, terms in zip(trials, titled, strict=True)]
        self.condition_ids = [{term.id for term in terms} for terms in conditions]
        self.has_scope = np.array([bool(t.conditions or c) for t, c in zip(trials, conditions, strict=True)], bool)
        self.conditions = Bags(map(_by_specificity, conditions))
        # A drug in the title is usually the one on trial, which nobody is expected to have had.
        subjects = [{term.id for term in terms if term.kind in (Kind.CONDITION, Kind.PROCEDURE)} for terms in titled]
        self.subjects, self.subject_counts = Bags(subjects), np.array(list(map(len, subjects)), np.float32)

        words = [stems_of(topic_words(trial)) for trial in trials]
        self.words, self.word_shares = Bags(words), Bags(shares_of(stems, rarity) for stems in words)
        titles = [stems_of(trial.title) for trial in trials]
        cues = {name: stems_of(listed) for name, listed in rules("topics").items()}
        self.observing = np.array([bool(title & cues["observing"]) for title in titles], np.float32)
        self.presenting = Bags(cues["presenting"] if title & cues["urgent"] else () for title in titles)
        narrowed = [title & cues["narrowing"] for title in titles]
        self.narrowing, self.narrowing_counts = Bags(narrowed), np.array(list(map(len, narrowed)), np.float32)


def topic_texts(trial: Trial) -> list[str]:
    return [trial.title, ", ".join(trial.conditions) or trial.summary or trial.title, trial.summary or trial.title]


def topic_words(trial: Trial) -> str:
    return " ".join((trial.title, *trial.conditions, trial.summary[:SUMMARY_LETTERS]))


def shares_of(stems: frozenset[str], rarity: Rarity) -> dict[str, float]:
    """Weights that sum to 1."""
    weights = {stem: rarity.get(stem, rarity[""]) for stem in sorted(stems)}
    total = sum(weights.values())
    return {stem: weight / total for stem, weight in weights.items()}


def asserted_terms(text: str) -> list[Term]:
    return [
        mention.term
        for mention in terminology().mentions(text)
        if mention.term.kind is not Kind.MEASUREMENT and not context_of(text, mention.start, mention.end).negated
    ]


def _conditions(trial: Trial, titled: list[Term]) -> list[Term]:
    """In "anemia following surgery", the rest only narrows the first."""
    listed = [terms[0] for terms in map(asserted_terms, trial.conditions) if terms]
    return listed or [term for term in titled if term.kind is Kind.CONDITION]


def _by_specificity(terms: Iterable[Term]) -> dict[str, float]:
    """Having "pain", or "an infection", says less than having a named disease."""
    return {term.id: 0.5 if term.broad or term.symptom else 1 for term in terms}
