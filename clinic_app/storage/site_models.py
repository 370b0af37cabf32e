"""A site's own checkpoints and vocabulary. `ml` reads them from the data folder, so each machine keeps a copy there."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import orjson
from django.conf import settings

from clinic_app import storage
from clinic_app.storage import disk
from clinic_app.storage.base import Store, Stored
from clinic_app.storage.folder import FolderStore
from ml.language.site_vocabulary import FILE_NAME as VOCABULARY

FOLDER = "models"


def listed(store: Store) -> list[Stored]:
    found = [stored for stored in store.walk(FOLDER) if stored.name.endswith(".safetensors")]
    if store.exists(VOCABULARY):
        found.append(Stored(VOCABULARY, store.size(VOCABULARY), store.get_modified_time(VOCABULARY).timestamp()))
    return found


def fetch() -> None:
    """Bring this machine's copies up to date. A process keeps the models that it first loads."""
    if storage.is_in_data_folder():
        return
    ledger, own = settings.DATA_DIR / "fetched-models.json", FolderStore(settings.DATA_DIR)
    # For each copy, how the stored file looked, and how the copy did. A change in either has it fetched again.
    fetched: dict[str, object] = {}
    with suppress(FileNotFoundError, TypeError, ValueError):
        fetched = dict(orjson.loads(ledger.read_bytes()))
    wanted, here = _looks(storage.store()), _looks(own)
    for name in (fetched.keys() & here.keys()) - wanted.keys():
        own.delete(name)
    for name in wanted:
        if fetched.get(name) != [wanted[name], here.get(name)]:
            storage.store().fetch(name, own.local_file(name))
    here = _looks(own)
    with disk.whole(ledger) as partial:
        partial.write_bytes(orjson.dumps({name: [wanted[name], here[name]] for name in wanted}))


@contextmanager
def published() -> Iterator[None]:
    """Whichever of them is written in the data folder meanwhile is stored for every machine."""
    fetch()
    own = FolderStore(settings.DATA_DIR)
    before = _looks(own)
    yield
    for name, look in _looks(own).items():
        if look != before.get(name):
            storage.store().keep(name, own.local_file(name), may_link=storage.is_in_data_folder())


def _looks(store: Store) -> dict[str, list[float]]:
    return {stored.name: [stored.size, stored.modified] for stored in listed(store)}
