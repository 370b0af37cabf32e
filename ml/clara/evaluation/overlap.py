"""BLEU and CIDEr-D over a corpus with one reference for each text, as pycocoevalcap defines them."""

import re
from collections import Counter
from collections.abc import Sequence
from math import exp, log, prod, sqrt

from ml.clara.words import BLANK

LONGEST_RUN = 4
CIDER_SPREAD_WORDS = 6

Tokens = Sequence[str]
_TOKEN = re.compile(r"\w+(?:[-/'.]\w+)*|\.")


def tokens(text: str, *, with_stops: bool = False) -> list[str]:
    """Lower-case words. A blank is one word, which matches nothing."""
    return [word for word in _TOKEN.findall(BLANK.sub(" _blank_ ", text).lower()) if with_stops or word != "."]


def bleu(written: Sequence[Tokens], references: Sequence[Tokens]) -> list[float]:
    """BLEU-1 to BLEU-4."""
    precisions = []
    for size in range(1, LONGEST_RUN + 1):
        pairs = [(runs_in(one, size), runs_in(other, size)) for one, other in zip(written, references, strict=True)]
        shared = sum((ours & theirs).total() for ours, theirs in pairs)
        precisions.append(shared / max(1, sum(ours.total() for ours, _ in pairs)))
    brevity = exp(min(0, 1 - sum(map(len, references)) / max(1, sum(map(len, written)))))
    return [brevity * prod(precisions[:size]) ** (1 / size) for size in range(1, LONGEST_RUN + 1)]


def cider(written: Sequence[Tokens], references: Sequence[Tokens]) -> list[float]:
    """Each text's score. Runs are weighed by how few of `references` have them, so score a subset with the whole."""
    scores = [0.0] * len(written)
    for size in range(1, LONGEST_RUN + 1):
        theirs = [runs_in(reference, size) for reference in references]
        having = Counter(run for runs in theirs for run in runs)
        for number, pair in enumerate(zip((runs_in(one, size) for one in written), theirs, strict=True)):
            one, other = (
                {run: count * log(len(references) / max(1, having[run])) for run, count in runs.items()}
                for runs in pair
            )
            shared = sum(min(weight, other[run]) * other[run] for run, weight in one.items() if run in other)
            norms = sqrt(sum(w * w for w in one.values()) * sum(w * w for w in other.values()))
            apart = len(written[number]) - len(references[number])
            scores[number] += 10 / LONGEST_RUN * shared / (norms or 1) * exp(-(apart**2) / (2 * CIDER_SPREAD_WORDS**2))
    return scores


def runs_in(words: Tokens, size: int) -> Counter[tuple[str, ...]]:
    return Counter(tuple(words[at : at + size]) for at in range(len(words) - size + 1))
