"""What is checked of the storage, and fetched from it, before a command works on a clinic."""

from django.conf import settings

from clinic_app import storage
from clinic_app.storage import cache, site_models
from clinic_app.storage.folder import FolderStore
from ml.errors import BadInput


def prepare() -> None:
    """Raises `BadInput`, with the fix, if the storage cannot be used."""
    cache.limit_bytes()
    if storage.is_in_data_folder():
        return
    if any(FolderStore(settings.DATA_DIR).walk("studies")):
        raise BadInput(
            "The data folder holds studies, which would not be found in COHORTSCRIBE_STORAGE. Unset it and run "
            "`backup`; then set it and run `restore` with an empty data folder."
        )
    try:
        storage.store().probe()
        site_models.fetch()
    except OSError as error:
        raise BadInput(
            f"Cannot use the storage at {storage.store()}: {error.strerror}. Check COHORTSCRIBE_STORAGE, and that the "
            "folder or bucket exists and may be written."
        ) from error
