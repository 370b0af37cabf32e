"""DenseNet's lower layers in 8-bit integers, for x86 processors with AVX2.

Every channel of a dense block is kept as bytes, with a scale of its own. A batch norm and ReLU is then a clamp of
those bytes, and what remains of it folds into the next convolution: a layer is one clamp and two convolutions.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.xray.network import LowerLayers, standardised

TOP_BYTE = 255
TOP_WEIGHT = 63  # Without VNNI, two products are summed in 16 bits, which larger weights would overflow.
FILMS_IN_CACHE = 4
CHANNELS_LAST = torch.channels_last


def has_integer_kernels() -> bool:
    return bool(torch.backends.mkldnn.is_available()) and torch.backends.cpu.get_cpu_capability().startswith("AVX")


@dataclass(frozen=True)
class Scale:
    """A channel's value is `low + step * byte`."""

    low: Tensor
    step: Tensor

    def through(self, norm: nn.BatchNorm2d) -> "Scale":
        """What the same bytes stand for after a batch norm."""
        gain, shift = _affine(norm)
        return Scale(gain * self.low + shift, gain * self.step)

    def __add__(self, more: "Scale") -> "Scale":
        return Scale(torch.cat([self.low, more.low]), torch.cat([self.step, more.step]))


class Convolution:
    """Bytes to bytes. `means` are the mean values of its input, about which the rounding of its weights cancels."""

    def __init__(self, weight: Tensor, shift: Tensor, means: Tensor, source: Scale, target: Scale) -> None:
        by_byte = weight * _channels(source.step) / target.step.view(-1, 1, 1, 1)
        self.steps = (by_byte.abs().amax(dim=(1, 2, 3)) / TOP_WEIGHT).clamp(min=1e-12)
        rounded = (by_byte / self.steps.view(-1, 1, 1, 1)).round()
        mean_bytes = ((means - source.low) / source.step).nan_to_num().clamp(0, TOP_BYTE)
        mean_output = (weight.sum(dim=(2, 3)) @ means + shift - target.low) / target.step
        self.bias = mean_output - self.steps * (rounded.sum(dim=(2, 3)) @ mean_bytes)
        side = weight.shape[-1]
        self.layout = ([2 if side == 2 else 1] * 2, [int(side == 3)] * 2, [1, 1], 1)
        self.packed = torch.ops.onednn.qconv_prepack(rounded.to(torch.int8), self.steps, 1.0, 0, *self.layout)
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, values: Tensor) -> Tensor:
        return torch.ops.onednn.qconv_pointwise(
            values, 1.0, 0, self.packed, self.steps, self.zeros, self.bias, *self.layout, 1.0, 0, None, "none", [], ""
        )


class Rectifier:
    """ReLU on bytes whose scale may rise or fall."""

    def __init__(self, scale: Scale) -> None:
        zero = (-scale.low / scale.step).nan_to_num().round().clamp(0, TOP_BYTE)
        self.least = _channels(torch.where(scale.step > 0, zero, 0).to(torch.uint8))
        self.most = _channels(torch.where(scale.step > 0, TOP_BYTE, zero).to(torch.uint8))

    def __call__(self, values: Tensor) -> Tensor:
        return torch.maximum(values[:, : self.least.shape[1]], self.least).clamp_max_(self.most)


class IntegerLowerLayers(nn.Module):
    """Stands in for `LowerLayers`, given `measure_ranges` of the same layers."""

    @torch.no_grad()
    def __init__(self, layers: Any, ranges: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.ranges = {name: values.float() for name, values in ranges.items()}
        scale, (gain, shift) = self._scale("relu0"), _affine(layers.norm0)
        # A grey film's three colours are the same, so their weights add.
        self.stem = layers.conv0.weight.sum(dim=1, keepdim=True) * (gain / scale.step).view(-1, 1, 1, 1)
        self.stem_bias = (shift - scale.low) / scale.step
        self.blocks, self.transitions = [], []
        for number in (1, 2, 3):
            block = []
            for name, layer in layers.get_submodule(f"denseblock{number}").items():
                block.append(self._dense_layer(f"denseblock{number}.{name}", layer, scale))
                scale += self._scale(f"denseblock{number}.{name}.conv2")
            self.blocks.append(block)
            transition, name = layers.get_submodule(f"transition{number}"), f"transition{number}"
            self.last = source = scale.through(transition.norm)
            if number < 3:
                pooling, scale = transition.conv.weight.expand(-1, -1, 2, 2) / 4, self._scale(f"{name}.pool")
                convolution = Convolution(pooling, torch.zeros(()), self.ranges[f"{name}.relu"][1], source, scale)
                self.transitions.append((Rectifier(source), convolution))

    def forward(self, films: Tensor) -> Tensor:
        return torch.cat([self._activations(part) for part in films.split(FILMS_IN_CACHE)])

    def _activations(self, films: Tensor) -> Tensor:
        stem = functional.conv2d(standardised(films), self.stem, self.stem_bias, stride=2, padding=3)
        pooled = functional.max_pool2d(stem.contiguous(memory_format=CHANNELS_LAST), 3, stride=2, padding=1)
        values = pooled.round_().clamp_(0, TOP_BYTE).to(torch.uint8)
        for block, (rectify, convolve) in zip(self.blocks, self.transitions, strict=False):
            values = convolve(rectify(_through_block(values, block)))
        values = _through_block(values, self.blocks[-1]).float()
        return functional.avg_pool2d(values.mul_(_channels(self.last.step)).add_(_channels(self.last.low)).relu_(), 2)

    def _dense_layer(self, name: str, layer: Any, scale: Scale) -> tuple[Rectifier, Convolution, Convolution]:
        source, middle, target = scale.through(layer.norm1), self._scale(f"{name}.relu2"), self._scale(f"{name}.conv2")
        gain, shift = _affine(layer.norm2)
        # The middle's bytes start at zero, so storing them is its ReLU.
        weight = layer.conv1.weight * gain.view(-1, 1, 1, 1)
        first = Convolution(weight, shift, self.ranges[f"{name}.relu1"][1], source, middle)
        second = Convolution(layer.conv2.weight, torch.zeros(()), self.ranges[f"{name}.relu2"][1], middle, target)
        return Rectifier(source), first, second

    def _scale(self, name: str) -> Scale:
        low, _, high = self.ranges[name]
        low = torch.zeros_like(low) if "relu" in name else low
        return Scale(low, ((high - low) / TOP_BYTE).clamp(min=1e-9))


@torch.inference_mode()
def measure_ranges(layers: Any, films: Tensor) -> dict[str, Tensor]:
    """For each ReLU, last convolution and pool, [3, channels]: the least, mean and greatest output on these films."""
    seen: dict[str, list[Tensor]] = {}

    def watch(name: str, module: nn.Module) -> Any:
        def note(_module: nn.Module, _inputs: Any, output: Tensor) -> None:
            values = output.transpose(0, 1).flatten(1)
            seen.setdefault(name, []).append(torch.stack([values.amin(1), values.mean(1), values.amax(1)]))

        return module.register_forward_hook(note)

    hooks = [watch(name, m) for name, m in layers.named_modules() if "relu" in name or name.endswith(("conv2", "pool"))]
    lower = LowerLayers(layers)
    for film in films.split(1):
        lower(film)
    for hook in hooks:
        hook.remove()
    stacked = {name: torch.stack(each, dim=1) for name, each in seen.items()}
    return {name: torch.stack([low.amin(0), mean.mean(0), high.amax(0)]) for name, (low, mean, high) in stacked.items()}


def _through_block(values: Tensor, block: list[tuple[Rectifier, Convolution, Convolution]]) -> Tensor:
    films, filled, *sides = values.shape
    shape = (films, filled + sum(len(last.bias) for *_, last in block), *sides)
    every = torch.empty(shape, dtype=torch.uint8, memory_format=CHANNELS_LAST)
    every[:, :filled] = values
    for rectify, first, second in block:
        every[:, filled : (filled := filled + len(second.bias))] = second(first(rectify(every)))
    return every


def _affine(norm: Any) -> tuple[Tensor, Tensor]:
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    return gain, norm.bias - gain * norm.running_mean


def _channels(values: Tensor) -> Tensor:
    return values.view(1, -1, 1, 1)
