"""What a server loads before it is ready, so that the first key press and the first pages do not wait for it."""

import gc
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from threading import Event, Thread

from django.conf import settings
from django.db import connection
from django.template.loader import get_template
from django.urls import reverse

from clinic_app.reports.suggestions import suggesting
from clinic_app.server import loading
from ml.language.terminology import terminology

RETRY_SECONDS = 5
OBJECTS_BETWEEN_COLLECTIONS = 20_000  # At Python's 700, a long list's rows are walked over and over as they are made.
is_done = Event()
logger = logging.getLogger(__name__)


def in_background() -> None:
    """Afterwards the same thread keeps the sentence index up with the database."""
    Thread(target=_keep_warm, daemon=True).start()


def load() -> None:
    """The indexes open in other processes, and so on another core."""
    with ThreadPoolExecutor(1) as thread:
        here = thread.submit(_load_here)
        suggesting.open_indexes()
        here.result()
    is_done.set()


def _load_here() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    with loading.for_good():
        suggesting.load_models()
        terminology()  # For evidence, charts and signing.
        for path in (folder := settings.ASSETS_DIR / "templates").rglob("*.html"):
            get_template(path.relative_to(folder).as_posix())
        reverse("trials:list")  # The first call fills the resolver.
        import_module("scipy.signal")  # For a page of trace.


def _keep_warm() -> None:
    while True:
        try:
            if not is_done.is_set():
                load()
                suggesting.rehearse_drafting()
            suggesting.follow_database()
        except Exception:
            logger.exception("Suggestions could not be brought up to date")
            connection.close()
            time.sleep(RETRY_SECONDS)
