"""A table that says which patients to judge for which trials."""

from collections.abc import Collection, Iterator

from clinic_app.files.sources import Source
from clinic_app.tables import rows_of, tables_in, tidied
from ml.errors import BadInput

_COLUMNS = ("patient", "trial")


def read_pairs(source: Source, patients: Collection[str], trials: Collection[str]) -> dict[str, list[str]]:
    """The patients asked for, by trial, in the file's order and each once. An id that was not read is `BadInput`."""
    known = {
        column: {tidied(one): one for one in ids} for column, ids in zip(_COLUMNS, (patients, trials), strict=True)
    }

    def found(column: str, cell: str, line: int) -> str:
        if (one := known[column].get(cell)) is None:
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
    for table in tables_in(source, lambda key: key.removesuffix("id") in _COLUMNS):
        keys = {key.removesuffix("id"): key for key in table.keys}
        if keys.keys() >= set(_COLUMNS):
            yield from ((row.number, row[keys["patient"]], row[keys["trial"]]) for row in rows_of(table))
            return
    raise BadInput(f"{source.name.name} needs a header with the columns patient and trial.")
