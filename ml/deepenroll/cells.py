"""Facts' cells gathered into arrays, before any is decoded. In this form they can be added to, and kept in a file."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count
from typing import IO, Any

import numpy as np
import orjson
from numpy.typing import NDArray

FACTS_PER_BATCH = 250  # They stay in the processor's cache while they are turned into arrays.
TEXTS = ("unit", "result", "specimen", "route", "visit", "quote", "source")
VALUES = ("low", "high", "normal_low", "normal_high")
DAYS = ("start", "end", "recorded")
CODED = ("patient", "concept", "status", "subject", *DAYS, *TEXTS)
# The cells of one fact, in the order that `Cells.extended` takes them.
CELLS: dict[str, type] = {
    **dict.fromkeys(CODED, np.int32),
    **dict.fromkeys(("certain", "inpatient"), bool),
    **dict.fromkeys(("instant", *VALUES), float),
}


@dataclass(frozen=True, eq=False)
class Cells:
    """Each of `CELLS` has an array, [facts]. One that is `CODED` holds places among the `distinct` values."""

    arrays: dict[str, NDArray]
    distinct: dict[str, list[Any]]

    @classmethod
    def empty(cls) -> "Cells":
        return cls({name: np.zeros(0, dtype) for name, dtype in CELLS.items()}, {name: [] for name in CODED})

    def __len__(self) -> int:
        return len(self.arrays["patient"])

    def extended(self, batches: Iterable[Sequence[tuple]]) -> "Cells":
        """With these facts after its own, which it gives up so that memory never holds them twice."""
        codes: dict[str, dict[Hashable, int]] = {
            name: defaultdict(count(len(values)).__next__, zip(values, count()))
            for name, values in self.distinct.items()
        }
        pieces = {name: [self.arrays.pop(name)] for name in CELLS}
        for batch in batches:
            flat = list(chain.from_iterable(batch))
            for place, (name, dtype) in enumerate(CELLS.items()):
                cells = flat[place :: len(CELLS)]
                if name in codes:
                    pieces[name].append(np.fromiter(map(codes[name].__getitem__, cells), dtype, len(cells)))
                else:
                    pieces[name].append(np.array(cells, dtype))
        arrays = {name: np.concatenate(pieces.pop(name)) for name in CELLS}
        return Cells(arrays, {name: list(coded) for name, coded in codes.items()})

    def keep_only(self, patients: Collection[Hashable]) -> None:
        """Nothing of anyone else stays, even among the distinct values."""
        is_kept = np.array([patient in patients for patient in self.distinct["patient"]], bool)
        if is_kept.all():
            return
        facts = is_kept[self.arrays["patient"]]
        for name in CELLS:
            self.arrays[name] = array = self.arrays[name][facts]
            if name in CODED:
                is_used = np.zeros(len(self.distinct[name]), bool)
                is_used[array] = True
                self.arrays[name] = (is_used.cumsum(dtype=np.int32) - 1)[array]
                self.distinct[name] = list(compress(self.distinct[name], is_used))

    def write(self, file: IO[bytes], label: Any) -> None:
        """The distinct values and the `label` must be what JSON holds."""
        written = np.frombuffer(orjson.dumps([label, self.distinct]), np.uint8)
        np.savez(file, allow_pickle=False, written=written, **self.arrays)

    @classmethod
    def read(cls, file: IO[bytes]) -> tuple["Cells", Any]:
        """With its label. Raises `zipfile.BadZipFile` or ValueError if the file is damaged."""
        with np.load(file, allow_pickle=False) as stored:  # noqa: TID251
            arrays = dict(stored)
        label, distinct = orjson.loads(arrays.pop("written").data)
        return cls(arrays, distinct), label
