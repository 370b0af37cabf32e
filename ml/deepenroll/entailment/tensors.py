"""The few tensor operations over ragged groups that the network is built from."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ml.devices import device

Array = np.ndarray | Tensor


def tensor(array: Array) -> Tensor:
    return torch.as_tensor(array, device=device())


def rows_at(table: Tensor, indexes: Array) -> Tensor:
    indexes = tensor(indexes)
    return table.index_select(0, indexes if indexes.element_size() >= 4 else indexes.int())


def summed(values: Tensor, groups: Array, count: int, weights: Tensor | None = None) -> Tensor:
    """[count, ...] the sum of the values in each group. Only rows of a matrix can be weighted."""
    if values.is_cuda or values.dim() != 2:
        values = values if weights is None else values * weights[:, None]
        return values.new_zeros(count, *values.shape[1:]).index_add_(0, tensor(groups).long(), values)
    # For narrow rows this takes half the time of `index_add_`. Numpy sorts by radix where numbers fit in 16 bits.
    groups = np.asarray(groups.numpy() if isinstance(groups, Tensor) else groups)
    order, sizes = np.argsort(groups.astype(np.min_scalar_type(count)), kind="stable"), np.bincount(groups, None, count)
    weights = None if weights is None else rows_at(weights, order)
    firsts = tensor(sizes.cumsum() - sizes)
    return functional.embedding_bag(tensor(order), values, firsts, mode="sum", per_sample_weights=weights)


def averaged(values: Tensor, groups: Array, count: int) -> Tensor:
    """Zero for an empty group."""
    sizes = torch.bincount(tensor(groups), minlength=count).clamp(min=1)
    return summed(values, groups, count) / sizes.view(-1, *[1] * (values.dim() - 1))
