"""Analyses study files of any format where they lie."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from ml.eeg.companions import FORMATS, bundle, groups
from ml.errors import BadInput
from ml.previews import Preview, previews
from ml.studies import Analysis

FILES_AT_ONCE = 32
SHARED_SUFFIXES = {s for lead, kind in FORMATS.items() for s in (lead, *kind.needs, *kind.may_have)} - {".fif"}


def analyse_files(paths: Sequence[Path]) -> Iterator[Analysis | BadInput]:
    """One for each path, in order. Any file of a multi-file EEG stands for the whole of it."""
    from ml.xray.analysis import analyse_films

    looks = zip(paths, previews(paths), strict=True)
    while batch := list(islice(looks, FILES_AT_ONCE)):
        films = iter(analyse_films(look.film for _, look in batch if isinstance(look, Preview) and look.film))
        for path, look in batch:
            yield next(films) if isinstance(look, Preview) and look.film else _recording(path, look)


def _recording(path: Path, look: Preview | BadInput) -> Analysis | BadInput:
    try:
        together = _with_companions(path)
        if isinstance(look, BadInput) and not together:
            return look
        from ml.eeg.analysis import analyse_recording

        with TemporaryDirectory() as scratch:
            if together:
                bundle({file: file for file in together}, path := Path(scratch, "bundle"))
            return analyse_recording(path)
    except BadInput as error:
        return error


def _with_companions(path: Path) -> list[Path]:
    if path.suffix.lower() not in SHARED_SUFFIXES or not path.is_file():
        return []
    found = groups({file: file for file in path.parent.iterdir() if file.is_file()})
    return next(([lead, *others] for lead, others in found.items() if path in (lead, *others)), [])
