"""A first look at many study files: enough to file each one, and to encode a film."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ml.confinement import CHILDREN
from ml.eeg.reading import read_header
from ml.errors import BadInput
from ml.studies import Modality
from ml.study_files import Header, modality_of
from ml.xray.film import Film
from ml.xray.reading import read_film

FILES_AHEAD = 64


@dataclass(frozen=True)
class Preview:
    """`film` is shrunk for the encoder, and is not for reading."""

    modality: Modality
    header: Header
    remark: str
    film: Film | None = None


def previews(paths: Iterable[Path]) -> Iterator[Preview | BadInput]:
    """One for each path, in order. Later files are decoded in other processes while the caller works."""
    pool, pending = ThreadPoolExecutor(CHILDREN), deque[Future[Preview | BadInput]]()
    try:
        for path in paths:
            pending.append(pool.submit(_preview, path))
            if len(pending) > FILES_AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _preview(path: Path) -> Preview | BadInput:
    try:
        if modality_of(path) is Modality.EEG:
            return Preview(Modality.EEG, *read_header(path))
        film = read_film(path, shrunk=True)
    except BadInput as error:
        return error
    return Preview(Modality.XRAY, film.header, film.remark, film)
