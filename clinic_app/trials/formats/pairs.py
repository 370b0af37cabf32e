"""A table that says which patients to judge for which trials."""

import csv
from collections.abc import Collection, Iterator
from unicodedata import normalize

from clinic_app.sources import Source
from ml.errors import BadInput

_COLUMNS = ("patient", "trial")


def read_pairs(source: Source, patients: Collection[str], trials: Collection[str]) -> dict[str, list[str]]:
    """The patients asked for, by trial, in the file's order and each once. An id that was not read is `BadInput`."""
    # A Mac spells accents one way in a file's name and another way inside the file.
    known = {
        column: {normalize("NFC", one): one for one in ids}
        for column, ids in zip(_COLUMNS, (patients, trials), strict=True)
    }

    def found(column: str, cell: str, line: int) -> str:
        if (one := known[column].get(normalize("NFC", cell))) is None:
            raise BadInput(
                f"{source.name.name}, line {line}: that {column} is not among the {len(known[column]):,} that were "
                f"read. Correct the id or add the {column}'s file."
            )
        return one

    wanted: dict[str, dict[str, None]] = {}
    for line, patient, trial in _rows(source):
        wanted.setdefault(found("trial", trial, line), {})[found("patient", patient, line)] = None
    return {trial: list(patients) for trial, patients in wanted.items()}


def _rows(source: Source) -> Iterator[tuple[int, str, str]]:
    lines = source.text().splitlines()
    for delimiter in ",;\t|":
        try:
            rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter)]
        except csv.Error as error:
            raise BadInput(f"{source.name.name} is not a table; save it as CSV.") from error
        for number, row in enumerate(rows, start=1):
            header = [cell.lower() for cell in row]
            if set(_COLUMNS) <= set(header):
                for line, cells in enumerate(rows[number:], start=number + 1):
                    named = dict(zip(header, cells, strict=False))
                    if any(cells):
                        yield line, named.get("patient", ""), named.get("trial", "")
                return
    raise BadInput(f"{source.name.name} needs a header with the columns patient and trial.")
