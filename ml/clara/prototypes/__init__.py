"""The clinic's sentences (the paper's M2), and the search for those that fit a draft (M3)."""

from ml.clara.prototypes.index import IndexUnavailable, PrototypeIndex, search, temporary_index

__all__ = ["IndexUnavailable", "PrototypeIndex", "search", "temporary_index"]
