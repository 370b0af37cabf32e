"""Changed copies of prepared films, [films, 1, 224, 224]: some still chest films, some no longer."""

import torch
from torch import Tensor
from torch.nn import functional


def jittered(films: Tensor) -> Tensor:
    """As another radiographer might have taken them."""
    count = len(films)
    height = _between(count, 0.84, 1.04)
    width, turn = height * _between(count, 0.95, 1.05), _between(count, -0.12, 0.12)
    moved = _viewed(films, width, height, turn, _between(count, -0.07, 0.07), _between(count, -0.07, 0.07))
    return moved ** _between(count, -0.4, 0.4).exp().view(-1, 1, 1, 1)


def spoiled(films: Tensor) -> Tensor:
    """Stand-ins for what is not a frontal chest film, each spoiled in a way drawn by chance."""
    ways = (_one_side, _one_side, _one_side, _detail, _detail, _turned, _inverted, _clouds)
    return torch.cat([ways[int(torch.randint(len(ways), ()))](film[None]) for film in jittered(films)])


def _one_side(film: Tensor) -> Tensor:
    """A single lung field with the spine at its edge, which is much how a lateral film looks."""
    across = _between(1, 0.35, 0.55) * torch.randn(1).sign()
    side = _viewed(film, _between(1, 0.45, 0.62), _between(1, 0.8, 1), _between(1, -0.2, 0.2), across, torch.zeros(1))
    return side.flip(-1) if torch.rand(()) < 0.5 else side


def _detail(film: Tensor) -> Tensor:
    size, (across, down) = _between(1, 0.15, 0.45), _between(2, -0.8, 0.8).chunk(2)
    return _viewed(film, size, size, _between(1, -3, 3), across, down)


def _turned(film: Tensor) -> Tensor:
    return film.rot90(int(torch.randint(1, 4, ())), dims=(2, 3))


def _inverted(film: Tensor) -> Tensor:
    return 1 - film


def _clouds(film: Tensor) -> Tensor:
    cells = int(2 ** _between(1, 0, 7.8))
    return functional.interpolate(torch.rand(1, 1, cells, cells), film.shape[2:], mode="bicubic").clamp(0, 1)


def _viewed(films: Tensor, width: Tensor, height: Tensor, turn: Tensor, across: Tensor, down: Tensor) -> Tensor:
    rows = (width * turn.cos(), -height * turn.sin(), across, width * turn.sin(), height * turn.cos(), down)
    grid = functional.affine_grid(torch.stack(rows, dim=1).view(-1, 2, 3), list(films.shape), align_corners=False)
    return functional.grid_sample(films, grid, mode="bicubic", align_corners=False).clamp(0, 1)


def _between(count: int, low: float, high: float) -> Tensor:
    return torch.empty(count).uniform_(low, high)
