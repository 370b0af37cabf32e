"""Analyses study files of any format where they lie."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from ml.eeg.companions import SUFFIXES, bundle, groups
from ml.errors import BadInput
from ml.previews import Preview, previews
from ml.studies import Analysis

FILES_AT_ONCE = 32


def analyse_files(paths: Sequence[Path]) -> Iterator[Analysis | BadInput]:
    """One for each path, in order. Any file of a multi-file EEG stands for the whole of it."""
    from ml.xray.analysis import analyse_films

    looks, together = zip(paths, previews(paths), strict=True), _files_together(paths)
    while batch := list(islice(looks, FILES_AT_ONCE)):
        films = iter(analyse_films(look.film for _, look in batch if isinstance(look, Preview) and look.film))
        for path, look in batch:
            if isinstance(look, Preview) and look.film:
                yield next(films)
            elif isinstance(look, Preview) or path in together:
                yield _recording(path, together.get(path, []))
            else:
                yield look


def _recording(path: Path, together: list[Path]) -> Analysis | BadInput:
    from ml.eeg.analysis import analyse_recording

    try:
        with TemporaryDirectory() as scratch:
            if together:
                bundle({file: file for file in together}, path := Path(scratch, "bundle"))
            return analyse_recording(path)
    except BadInput as error:
        return error


def _files_together(paths: Sequence[Path]) -> dict[Path, list[Path]]:
    """For each file of a multi-file EEG in the folders of these paths, all of that EEG's files."""
    folders = {path.parent for path in paths if path.suffix.lower() in SUFFIXES and path.is_file()}
    found = groups({file: file for folder in folders for file in folder.iterdir() if file.is_file()})
    return {file: [lead, *others] for lead, others in found.items() for file in (lead, *others)}
