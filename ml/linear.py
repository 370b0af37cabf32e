"""Linear models with exact answers, for when there are fewer films than features."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Ridge:
    """`left_out` is [rows, outputs]: what each row scores under the model fitted without it."""

    weight: Tensor
    bias: Tensor
    left_out: Tensor


@dataclass(frozen=True)
class Refit:
    """A classifier that builds on an older one's logit."""

    old_weight: float
    weight: Tensor
    bias: float

    def logit(self, old: Tensor, features: Tensor) -> Tensor:
        return self.old_weight * old + features @ self.weight + self.bias


def fit_ridge(features: Tensor, targets: Tensor, penalty: float) -> Ridge:
    mean, spread = features.mean(dim=0), features.std(dim=0)
    scale = spread + spread.mean() / 2  # A feature that hardly varies is mostly noise.
    standard = (features - mean) / scale
    kernel = standard @ standard.T
    size = kernel.diagonal().mean()
    # Adding 1 to the kernel fits the intercept.
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(kernel / size + 1 + penalty * torch.eye(len(kernel))))
    duals = inverse @ targets
    weight = duals.T @ standard / (scale * size)
    return Ridge(weight, duals.sum(dim=0) - weight @ mean, targets - duals / inverse.diagonal()[:, None])


def fit_logistic(scores: Tensor, labels: Tensor, *, shared_slope: bool = False) -> tuple[Tensor, Tensor]:
    """The slopes and intercepts that turn each column of scores into calibrated logits."""
    slope = torch.ones(1 if shared_slope else scores.shape[1], requires_grad=True)
    intercept = torch.zeros(scores.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([slope, intercept], max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        misfit = functional.binary_cross_entropy_with_logits(scores * slope + intercept, labels, reduction="sum")
        # A weak prior keeps the answer finite for an anchor with no cases.
        total = misfit + 0.002 * (slope.square().sum() + intercept.square().sum())
        total.backward()
        return total

    optimiser.step(loss)
    return slope.detach().expand(scores.shape[1]), intercept.detach()
