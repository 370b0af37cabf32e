"""Reads large files in another process, so that one core reads while the other stores."""

import gc
import multiprocessing
import os
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from functools import partial
from itertools import chain, islice
from multiprocessing.queues import Queue
from pathlib import Path
from typing import Any

from clinic_app.files.sources import Skipped, Source
from clinic_app.patients.formats import read_records
from clinic_app.patients.formats.outcomes import Filed
from clinic_app.patients.formats.packing import PackedRecord, packed
from ml.errors import BadInput
from ml.language import site_vocabulary
from ml.records import Person

LEAST_BYTES = 2**20  # Below this, starting a process takes longer than it saves.
ITEMS_PER_BATCH = 2000
BATCHES_AHEAD = 8
OBJECTS_BETWEEN_COLLECTIONS = 200_000  # An import makes millions, and no cycles for the collector to find.
SECONDS_BETWEEN_REPORTS = 0.25
Item = Person | PackedRecord | Filed | Skipped


@contextmanager
def read_ahead(sources: Sequence[Source], *, today: date, data_dir: Path, **callbacks: Any) -> Iterator[Iterator[Item]]:
    """Gives what `read_records` yields, perhaps packed. Reading may start at once. `callbacks` run in this process."""
    if sum(source.path.stat().st_size for source in sources) < LEAST_BYTES:
        yield read_records(sources, today=today, **callbacks)
        return
    context = multiprocessing.get_context("spawn")
    messages, answers = context.Queue(BATCHES_AHEAD), context.Queue()
    reader = context.Process(target=_read, args=(sources, today, data_dir, list(callbacks), messages, answers))

    def batches() -> Iterator[list[Item]]:
        while (message := _next(messages, reader.is_alive)) != []:
            match message:
                case list(items):
                    yield items
                case ("progress", arguments):
                    callbacks["progress"](*arguments)
                case (name, arguments):
                    answers.put(callbacks[name](*arguments))
                case error:
                    raise error

    reader.start()
    try:
        yield chain.from_iterable(batches())
    finally:
        reader.kill()
        reader.join()


def _next(messages: Queue, is_alive: Callable[[], bool]) -> Any:
    while is_alive():
        try:
            return messages.get(timeout=1)
        except queue.Empty:
            continue
    raise BadInput("Reading the files stopped its process, perhaps for want of memory. Nothing was imported.")


def _read(
    sources: Sequence[Source], today: date, data_dir: Path, names: list[str], messages: Queue, answers: Queue
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent, which then ends this process.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    site_vocabulary.use_folder(data_dir)
    told_at = 0.0

    def ask(name: str, *arguments: Any) -> Any:
        messages.put((name, arguments))
        return answers.get()

    def tell(*arguments: Any) -> None:
        nonlocal told_at
        if time.monotonic() - told_at > SECONDS_BETWEEN_REPORTS:  # Each takes a batch's place in the queue.
            told_at = time.monotonic()
            messages.put(("progress", arguments))

    def send_all() -> None:
        try:
            callbacks: dict[str, Any] = {name: tell if name == "progress" else partial(ask, name) for name in names}
            found = read_records(sources, today=today, **callbacks)
            items = (packed(item) if isinstance(item, Filed) else item for item in found)
            while batch := list(islice(items, ITEMS_PER_BATCH)):
                messages.put(batch)
            messages.put([])
        except Exception as error:
            messages.put(error)

    threading.Thread(target=send_all, daemon=True).start()
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()  # Even a parent that was killed is not outlived.
    os._exit(0)
