"""The measures that matching is judged by."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def micro_f1(chances: NDArray, labels: NDArray, weights: NDArray) -> float:
    """Of the likeliest class in `chances`, which is [items, classes]. With one label an item it equals accuracy."""
    return float(np.average(chances.argmax(axis=1) == labels, weights=weights))


def micro_pr_auc(chances: NDArray, labels: NDArray, weights: NDArray) -> float:
    """Average precision over every pairing of an item and a class. Equal chances share one threshold."""
    is_right = (labels[:, None] == np.arange(chances.shape[1])).ravel()
    spread, (_, ranks) = np.repeat(weights, chances.shape[1]), np.unique(-chances.ravel(), return_inverse=True)
    right, given = np.bincount(ranks, spread * is_right), np.bincount(ranks, spread)
    return float((right.cumsum() / given.cumsum()) @ right / right.sum())


def macro_f1(given: NDArray, labels: NDArray, classes: Sequence[int]) -> float:
    scores = [
        2 * ((given == c) & (labels == c)).sum() / max(1, (given == c).sum() + (labels == c).sum()) for c in classes
    ]
    return float(np.mean(scores))


def ndcg_at_10(scores: NDArray, grades: NDArray) -> float:
    """Ties are broken against the ranking."""

    def gain(ordered: NDArray) -> float:
        return float(ordered[:10] @ (1 / np.log2(np.arange(2, 12)))[: len(ordered)])

    return gain(grades[np.lexsort((grades, -scores))]) / gain(np.sort(grades)[::-1])
