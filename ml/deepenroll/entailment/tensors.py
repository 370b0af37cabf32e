"""The few tensor operations over ragged groups that the network is built from."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ml.runtime import device


def tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(device())


def rows_at(table: Tensor, indexes: np.ndarray) -> Tensor:
    return table.index_select(0, tensor(indexes).long())


def summed(values: Tensor, groups: np.ndarray, count: int, weights: Tensor | None = None) -> Tensor:
    """[count, ...] the sum of the values in each group. Only rows of a matrix can be weighted."""
    if values.dim() != 2:
        return values.new_zeros(count, *values.shape[1:]).index_add_(0, tensor(groups).long(), values)
    # For narrow rows this takes half the time of `index_add_`. Numpy sorts by radix where numbers fit in 16 bits.
    order, sizes = np.argsort(groups.astype(np.min_scalar_type(count)), kind="stable"), np.bincount(groups, None, count)
    weights = None if weights is None else rows_at(weights, order)
    firsts = tensor(sizes.cumsum() - sizes)
    return functional.embedding_bag(tensor(order), values, firsts, mode="sum", per_sample_weights=weights)


def averaged(values: Tensor, groups: np.ndarray, count: int) -> Tensor:
    """Zero for an empty group."""
    sizes = tensor(np.bincount(groups, minlength=count).clip(min=1))
    return summed(values, groups, count) / sizes.view(-1, *[1] * (values.dim() - 1))
