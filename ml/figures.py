"""What an evaluation is given, and the tables that it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Cell = str | int | float | None


@dataclass(frozen=True)
class Setup:
    """`data` is laid out as in docs/models.md. With no `split`, each part takes the one that the docs report."""

    data: Path
    split: str | None = None
    limit: int | None = None  # At most this many items, for a quick look.


@dataclass(frozen=True)
class Table:
    """Prints as Markdown, ready for the docs."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def __str__(self) -> str:
        lines = [f"| {' | '.join(map(_printed, row))} |" for row in (self.header, *self.rows)]
        return "\n".join([f"## {self.title}", "", lines[0], "|---" * len(self.header) + "|", *lines[1:]])


def _printed(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}" if abs(cell) < 10 else f"{cell:,.1f}"
    return f"{cell:,}" if isinstance(cell, int) else cell or ""
