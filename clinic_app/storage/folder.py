"""A store in a folder: the data folder, or one that every machine mounts."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from clinic_app.storage import disk
from clinic_app.storage.base import Store, Stored


class FolderStore(Store, FileSystemStorage):
    def __init__(self, root: Path) -> None:
        super().__init__(root, allow_overwrite=True)
        self.root = root

    def __str__(self) -> str:
        return str(self.root)

    def blocks(self, name: str) -> Iterator[bytes]:
        with self.open(name) as file:
            yield from file.chunks(disk.BLOCK_BYTES)

    def keep(self, name: str, path: Path, *, may_link: bool = False) -> None:
        with disk.whole(self.local_file(name)) as partial:
            (disk.link_or_copy if may_link else shutil.copyfile)(path, partial)

    def local_file(self, name: str) -> Path:
        return Path(self.path(name))

    def local_folder(self, prefix: str, scratch: Path) -> Path:
        return self.local_file(prefix)

    def walk(self, prefix: str) -> Iterator[Stored]:
        try:
            folders, files = self.listdir(prefix)
        except FileNotFoundError:
            return
        for name in (str(Path(prefix, file)) for file in files):
            with suppress(FileNotFoundError):  # Another process has just removed it.
                status = (self.root / name).stat()
                yield Stored(name, status.st_size, status.st_mtime)
        for folder in folders:
            yield from self.walk(str(Path(prefix, folder)))

    def delete_folder(self, prefix: str) -> None:
        shutil.rmtree(self.local_file(prefix), ignore_errors=True)

    def free_bytes(self) -> float:
        disk.make_folder(self.root)
        return shutil.disk_usage(self.root).free

    def _save(self, name: str, content: File) -> str:
        if hasattr(content, "temporary_file_path"):
            self.keep(name, Path(content.temporary_file_path()), may_link=True)
        else:
            with disk.whole(self.local_file(name)) as partial, partial.open("wb") as file:
                file.writelines(content.chunks(disk.BLOCK_BYTES))
        return name
