"""A store in an S3 bucket, Amazon's or any that speaks its protocol."""

import errno
import math
import posixpath
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.conf import settings
from django.core.files import File
from storages.backends.s3 import S3Storage

from clinic_app.storage import cache, disk
from clinic_app.storage.base import Store, Stored
from ml.errors import BadInput

REQUESTS_AT_ONCE = 16
ERROR_NUMBERS = {
    "NoSuchKey": errno.ENOENT,
    "QuotaExceeded": errno.ENOSPC,
    "XMinioStorageFull": errno.ENOSPC,
    "InsufficientCapacity": errno.ENOSPC,
}
CLIENT = Config(
    connect_timeout=5,
    read_timeout=60,
    retries={"mode": "standard", "total_max_attempts": 4},
    max_pool_connections=64,
    defaults_mode="legacy",  # "auto" asks the cloud's metadata service where the machine is.
    # Many other makers' servers refuse the trailing checksums that boto would add.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code = error.response["Error"].get("Code", "")
        raise OSError(ERROR_NUMBERS.get(code, errno.EIO), f"S3 answered {code}") from error
    except (BotoCoreError, Boto3Error) as error:
        raise OSError(errno.EIO, f"S3 could not be reached ({type(error).__name__})") from error


class BucketStore(Store, S3Storage):
    def __init__(self, bucket: str, prefix: str) -> None:
        if not bucket:
            raise BadInput("COHORTSCRIBE_STORAGE names no bucket; write it as s3://BUCKET/PREFIX.")
        # Without keys, boto would go looking for some, at last from the cloud's metadata service.
        if not (settings.S3_ACCESS_KEY and settings.S3_SECRET_KEY) and not settings.S3_USES_MACHINE_ROLE:
            raise BadInput(
                "S3 storage needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or COHORTSCRIBE_S3_MACHINE_ROLE=1 to "
                "use the role that the cloud gives this machine."
            )
        if settings.S3_ENDPOINT and not settings.S3_ENDPOINT.startswith(("https://", "http://")):
            raise BadInput("AWS_ENDPOINT_URL must begin with https:// or http://.")
        super().__init__(
            bucket_name=bucket,
            location=prefix,
            endpoint_url=settings.S3_ENDPOINT or None,
            region_name=settings.S3_REGION or None,
            access_key=settings.S3_ACCESS_KEY or None,
            secret_key=settings.S3_SECRET_KEY or None,
            session_profile=None,
            client_config=CLIENT,
        )

    def __str__(self) -> str:
        return f"s3://{self.bucket_name}/{self.location}"

    @cached_property
    def connection(self) -> Any:
        """One for all threads, whose calls share only its client. Under ASGI each request would make its own."""
        return super().connection

    def blocks(self, name: str) -> Iterator[bytes]:
        """`open` would hold the whole file in memory."""
        with _as_os_errors():
            reply = self._client.get_object(Bucket=self.bucket_name, Key=self._normalize_name(name))
            with closing(reply["Body"]) as body:
                yield from body.iter_chunks(disk.BLOCK_BYTES)

    def keep(self, name: str, path: Path, *, may_link: bool = False) -> None:
        with path.open("rb") as file:
            self.save(name, File(file))

    def local_file(self, name: str) -> Path:
        with cache.entry(name) as copy, suppress(FileNotFoundError):
            if not copy.exists():
                self.fetch(name, copy)
        return copy

    def local_folder(self, prefix: str, scratch: Path) -> Path:
        names = [stored.name for stored in self.walk(prefix)]
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as threads:
            list(threads.map(self.fetch, names, [scratch / name for name in names]))
        return scratch / prefix

    def walk(self, prefix: str) -> Iterator[Stored]:
        root = posixpath.join(self.location, "")
        with _as_os_errors():
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self.bucket_name, Prefix=posixpath.join(root, prefix, "")):
                for entry in page.get("Contents", ()):
                    if not entry["Key"].endswith("/"):  # How a console shows an empty folder.
                        yield Stored(entry["Key"].removeprefix(root), entry["Size"], entry["LastModified"].timestamp())

    def delete_folder(self, prefix: str) -> None:
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as threads:
            list(threads.map(self.delete, [stored.name for stored in self.walk(prefix)]))

    def free_bytes(self) -> float:
        return math.inf

    @_as_os_errors()
    def exists(self, name: str) -> bool:
        return super().exists(name)

    @_as_os_errors()
    def size(self, name: str) -> int:
        return super().size(name)

    @_as_os_errors()
    def get_modified_time(self, name: str) -> datetime:
        return super().get_modified_time(name)

    @_as_os_errors()
    def delete(self, name: str) -> None:
        super().delete(name)

    @_as_os_errors()
    def _save(self, name: str, content: File) -> str:
        return super()._save(name, content)

    @property
    def _client(self) -> Any:
        return self.connection.meta.client
