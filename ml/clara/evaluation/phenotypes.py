"""Read a study's anchors from generated text, with a classifier that knows nothing of the guards' rules."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from ml.clara.evaluation.overlap import runs_in, tokens
from ml.clara.reports import PastReport
from ml.studies import ANCHORS, Modality

LONGEST_RUN, FEWEST_REPORTS, PENALTY = 3, 3, 0.1


class PhenotypeReader:
    """Logistic regression over runs of up to three words, fitted to the Findings that radiologists wrote."""

    def __init__(self, reports: Sequence[PastReport]) -> None:
        counts = Counter(run for report in reports for run in _runs(report.findings))
        self._columns = {run: n for n, run in enumerate(run for run in counts if counts[run] >= FEWEST_REPORTS)}
        features, truth = self._features([report.findings for report in reports]), labels(reports)
        shape = (features.shape[1], truth.shape[1])

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            scores = features @ flat.reshape(shape)
            slope = (features.T @ (expit(scores) - truth)).ravel() + PENALTY * flat
            return (np.logaddexp(0, scores) - truth * scores).sum() + PENALTY * flat @ flat / 2, slope

        fitted = minimize(loss, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options={"maxiter": 100})
        self._weights = fitted.x.reshape(shape)

    def chances(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, anchors]"""
        return expit(self._features(texts) @ self._weights)

    def _features(self, texts: Sequence[str]) -> csr_array:
        cells = [
            (row, self._columns[run]) for row, text in enumerate(texts) for run in _runs(text) if run in self._columns
        ]
        return csr_array((np.ones(len(cells)), tuple(zip(*cells, strict=True))), (len(texts), len(self._columns)))


def labels(reports: Sequence[PastReport]) -> np.ndarray:
    return np.array([[anchor in report.anchors for anchor in ANCHORS[Modality.XRAY]] for report in reports])


def average_precision(chances: np.ndarray, truth: np.ndarray) -> float:
    """The area under the precision-recall curve, over every pair of a study and an anchor. Ties count together."""
    positives = chances[truth]
    return float(np.mean([(positives >= one).sum() / (chances >= one).sum() for one in positives]))


def _runs(text: str) -> list[tuple[str, ...]]:
    """Each once. The empty run, which every text has, is the intercept."""
    words = tokens(text, with_stops=True)
    return [(), *(run for size in range(1, LONGEST_RUN + 1) for run in runs_in(words, size))]
