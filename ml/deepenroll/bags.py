"""Weighted sets of words or terms as a sparse matrix, so that many are compared with many at once."""

from collections.abc import Iterable, Mapping

import numpy as np
from scipy import sparse

from ml.deepenroll.columns import ranges


class Bags:
    def __init__(self, bags: Iterable[Mapping[str, float] | Iterable[str]]) -> None:
        """A member of a plain set weighs 1."""
        self._columns: dict[str, int] = {}
        columns: list[int] = []
        weights: list[float] = []
        bounds = [0]
        for bag in bags:
            weighted = bag if isinstance(bag, Mapping) else dict.fromkeys(bag, 1.0)
            columns += [self._columns.setdefault(member, len(self._columns)) for member in weighted]
            weights += weighted.values()
            bounds.append(len(columns))
        shape = len(bounds) - 1, len(self._columns)
        self._matrix = sparse.csr_array(
            (np.array(weights, np.float32), np.array(columns, np.int32), np.array(bounds, np.int32)), shape
        ).tocsc()

    def overlap(self, other: "Bags", pools: sparse.csc_array | None = None) -> sparse.csc_array:
        """[own bags, other's bags] the products of the weights of what both hold, summed.

        With `pools`, each of its rows takes the place of an own bag: the set of members whose weights, summed over
        the bags by that row's factors, come to more than nothing.
        """
        shared = sorted(self._columns.keys() & other._columns.keys())
        own = self._only(shared)
        if pools is not None:
            own = pools @ own
            own.data = (own.data > 0).astype(np.float32)
        return own @ other._only(shared).T

    def _only(self, members: list[str]) -> sparse.csc_array:
        """Those columns. On a small matrix, scipy's own indexing spends most of its time on checks."""
        matrix, columns = self._matrix, np.array([self._columns[member] for member in members], np.intp)
        firsts, ends = matrix.indptr[columns], matrix.indptr[columns + 1]
        places, bounds = ranges(firsts, ends)[0], np.append(0, (ends - firsts).cumsum()).astype(np.int32)
        return sparse.csc_array((matrix.data[places], matrix.indices[places], bounds), (matrix.shape[0], len(members)))
