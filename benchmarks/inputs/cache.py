import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import gettempdir

FOLDER = Path(gettempdir(), "cohortscribe-benchmarks")


def cached(write: Callable[..., None], *arguments: int) -> Path:
    """The folder that `write(folder, *arguments)` fills. Delete it after changing `write`."""
    folder = FOLDER / "-".join([write.__name__, *map(str, arguments)])
    if not folder.exists():
        shutil.rmtree(unfinished := folder.with_suffix(".unfinished"), ignore_errors=True)
        unfinished.mkdir(parents=True)
        write(unfinished, *arguments)
        unfinished.rename(folder)
    return folder
