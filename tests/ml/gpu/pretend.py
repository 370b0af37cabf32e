"""A stand-in for a GPU, so that every machine runs the CUDA code paths.

It computes on the CPU, but refuses what CUDA refuses: mixing devices, and giving numpy a tensor that is on the GPU.
"""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

Tensor = torch.Tensor
CUDA = torch.device("cuda")
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type"}
TAKE_HOST_INDEXES = {"__getitem__", "__setitem__"}


def is_on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "is_on_gpu", False)


def marked(result):
    for tensor in tensors_in(result):
        tensor.untyped_storage().is_on_gpu = True
    return result


def tensors_in(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor)]


def device_in(values):
    named = (one for one in values if isinstance(one, torch.device | str) and str(one) in ("cpu", "cuda", "meta"))
    return next(map(str, named), None)


class PretendGpu(TorchFunctionMode):
    """Once `sums_left` matrix products and convolutions have run, its memory is full."""

    def __init__(self):
        super().__init__()
        self.sums, self.sums_left = 0, float("inf")

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        if name == "__get__" and function.__self__.__name__ in ("device", "is_cuda") and is_on_gpu(args[0]):
            return CUDA if function.__self__.__name__ == "device" else True
        if name == "_parse_to":
            return function(*args, **kwargs)
        places = args[1:] if name == "to" else []
        if target := "cpu" if name == "cpu" else device_in([kwargs.get("device"), *places]):
            return self._moved(function, target, args, kwargs)

        given = tensors_in(args[:1] if name in TAKE_HOST_INDEXES and is_on_gpu(args[0]) else (args, kwargs))
        if not any(map(is_on_gpu, given)):
            return function(*args, **kwargs)
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if name in MAY_MIX:
            return function(*args, **kwargs)
        if any(one.dim() and not is_on_gpu(one) for one in given):
            raise RuntimeError(f"Expected all tensors to be on the same device in {name}")
        if name in ("linear", "matmul", "conv1d", "conv2d"):
            self.sums += 1
            if self.sums > self.sums_left:
                raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB.")
        return marked(function(*args, **kwargs))

    def _moved(self, function, target, args, kwargs):
        args = ["cpu" if device_in([one]) == "cuda" else one for one in args]
        result = function(*args, **kwargs | ({"device": "cpu"} if "device" in kwargs and target != "meta" else {}))
        if target == "meta" or not isinstance(result, Tensor) or is_on_gpu(result) == (target == "cuda"):
            return result
        return marked(result.clone()) if target == "cuda" else result.clone()
