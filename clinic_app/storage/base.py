"""What we ask of a store, beyond Django's storage API."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, NoReturn

from django.core.files.base import ContentFile
from django.core.files.storage import Storage

from clinic_app.storage import disk


class Stored(NamedTuple):
    name: str
    size: int
    modified: float


class Store(Storage, ABC):
    """A write replaces what had its name, and is whole and durable when it returns. Every failure is an `OSError`."""

    @abstractmethod
    def blocks(self, name: str) -> Iterator[bytes]:
        """A file's content, a little at a time."""

    @abstractmethod
    def keep(self, name: str, path: Path, *, may_link: bool = False) -> None:
        """Store a file of this machine. `may_link` promises that nobody will write to it again."""

    @abstractmethod
    def local_file(self, name: str) -> Path:
        """For a library that needs a path, of a file that never changes. If it is not stored, nothing is there."""

    @abstractmethod
    def local_folder(self, prefix: str, scratch: Path) -> Path:
        """The files under `prefix`, to read. If they have to be fetched, it is into `scratch`."""

    @abstractmethod
    def walk(self, prefix: str) -> Iterator[Stored]:
        """Every file in the folder `prefix` and below, in no order."""

    @abstractmethod
    def delete_folder(self, prefix: str) -> None: ...

    @abstractmethod
    def free_bytes(self) -> float: ...

    def read(self, name: str) -> bytes:
        return b"".join(self.blocks(name))

    def fetch(self, name: str, path: Path) -> None:
        with disk.whole(path) as partial, partial.open("wb") as file:
            file.writelines(self.blocks(name))

    def write(self, name: str, content: bytes) -> None:
        self.save(name, ContentFile(content))

    def probe(self) -> None:
        """Raises unless the store can be written to."""
        self.write(name := f"probes/{uuid.uuid4().hex}", b"")
        self.delete(name)

    def url(self, *args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError("A stored file has no address. Serve it from a view that checks access.")
