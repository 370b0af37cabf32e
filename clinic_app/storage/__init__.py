"""The files that every machine of a clinic must see: in the data folder, a shared folder or an S3 bucket."""

from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from django.conf import settings

from clinic_app.storage.base import Store
from clinic_app.storage.folder import FolderStore
from ml.errors import BadInput

S3 = "s3://"


def store() -> Store:
    """Raises `BadInput` if the settings name none that can be used."""
    return _at(settings.STORAGE or str(settings.DATA_DIR))


def is_shared() -> bool:
    """Whether other machines, with data folders of their own, may be part of the clinic."""
    return bool(settings.STORAGE)


def is_in_data_folder() -> bool:
    return str(store()) == str(settings.DATA_DIR.resolve())


@lru_cache(maxsize=1)
def _at(address: str) -> Store:
    if not address.startswith(S3):
        if not (folder := Path(address).expanduser()).is_absolute():
            raise BadInput("COHORTSCRIBE_STORAGE must be a folder's full path, or s3://BUCKET/PREFIX.")
        return FolderStore(folder.resolve())
    if not (find_spec("storages") and find_spec("boto3")):
        raise BadInput("S3 storage needs the services extra. In a clone, run: pip install '.[services]'")
    from clinic_app.storage.bucket import BucketStore

    bucket, _, prefix = address.removeprefix(S3).partition("/")
    return BucketStore(bucket, prefix.strip("/"))
