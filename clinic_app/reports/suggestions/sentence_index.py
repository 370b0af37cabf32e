"""Keeps this machine's Whoosh index of sentences in step with the database, which holds the truth."""

import operator
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import orjson
from django.conf import settings
from django.db.models import QuerySet
from filelock import FileLock, Timeout

from clinic_app.files.checksums import checksum_of
from clinic_app.reports.models import Precedent, PrecedentBatch
from clinic_app.reports.suggestions.index_calls import on_index
from clinic_app.reports.suggestions.sentence_batches import REPORTS_PER_BATCH, batches
from ml.clara.candidates import Query
from ml.clara.prototypes import IndexUnavailable, PrototypeIndex
from ml.clara.reports import Section
from ml.studies import Modality

ANY_QUERY = Query(Section.FINDINGS)


def index_folder() -> Path:
    return settings.DATA_DIR / "index"


@dataclass(frozen=True)
class Position:
    """The last urgent batch and the last batch of an archive that an index holds."""

    urgent: PrecedentBatch | None
    archived: PrecedentBatch | None


@dataclass(frozen=True)
class SentenceIndex:
    """`run(function, *arguments)` does Whoosh's part. The server passes one that does it in another process."""

    modality: Modality
    run: Callable[..., Any] = operator.call

    def add_signed(self) -> None:
        """Also takes out what was withdrawn."""
        self._catch_up(with_archives=False, progress=lambda left: None)

    def add_all(self, progress: Callable[[float], None] = lambda share: None) -> None:
        most = 1

        def report(left: int) -> None:
            nonlocal most
            most = max(most, left)
            progress(1 - left / most)

        self._catch_up(with_archives=True, progress=report)

    def repair(self, query: Query = ANY_QUERY) -> None:
        """Rebuild the index if Whoosh cannot answer `query` from it, as after a change of its schema."""
        if self._is_unreadable(query):
            with self._lock():
                if self._is_unreadable(query):  # Whoever held the lock may have been rebuilding it.
                    self._rebuild()

    def rebuild(self) -> int:
        """Returns how many reports went into the new index."""
        with self._lock():
            return self._rebuild()

    def _catch_up(self, *, with_archives: bool, progress: Callable[[int], None]) -> None:
        while left := self._batches_behind(with_archives):
            progress(left)
            # The lock's holder may add these batches itself, so look again rather than queue behind a whole import.
            with suppress(Timeout), self._lock().acquire(timeout=0.2):
                try:
                    self._advance(with_archives)
                except IndexUnavailable:
                    self._rebuild()

    def _batches_behind(self, with_archives: bool) -> int:
        if not (position := self._position()):
            return 1
        urgent = self._after(position.urgent, is_urgent=True).count()
        return urgent + (self._after(position.archived, is_urgent=False).count() if with_archives else 0)

    def _advance(self, with_archives: bool) -> None:
        """One commit. Adding a report again changes nothing, so it does not matter if a kill follows it."""
        if not (position := self._position()):
            self._rebuild()
        elif some := list(self._after(position.urgent, is_urgent=True)[:REPORTS_PER_BATCH]):
            self._write(PrototypeIndex.add, _held_by(some), replace(position, urgent=some[-1]))
        elif with_archives and (one := self._after(position.archived, is_urgent=False).first()):
            self._write(PrototypeIndex.add, _held_by([one]), replace(position, archived=one))

    def _rebuild(self) -> int:
        position = Position(*(batches(self.modality, is_urgent=is_urgent).last() for is_urgent in (True, False)))
        precedents = list(Precedent.objects.filter(modality=self.modality))
        self._bookmark.unlink(missing_ok=True)
        self._write(PrototypeIndex.rebuild, precedents, position)
        return len(precedents)

    def _write(self, method: Callable[..., int], precedents: Iterable[Precedent], position: Position) -> None:
        self.run(on_index, index_folder(), self.modality, method, [each.as_past_report() for each in precedents])
        files = (path for path in (index_folder() / self.modality).glob("*.*") if path.is_file())
        bookmark = {
            "batches": [batch and batch.key for batch in (position.urgent, position.archived)],
            "checksums": {path.name: checksum_of(path) for path in files},
        }
        draft = self._bookmark.with_suffix(".draft")
        draft.write_bytes(orjson.dumps(bookmark))
        draft.replace(self._bookmark)

    def _position(self) -> Position | None:
        """`None` if the index is missing, is not as it was written, or has batches that a restored database lacks.

        Whoosh has no checksums of its own, and would suggest whatever a damaged file spelt.
        """
        try:
            bookmark = orjson.loads(self._bookmark.read_bytes())
            folder, written = index_folder() / self.modality, bookmark["checksums"]
            if any(checksum_of(folder / name) != written[name] for name in written):
                return None
            return Position(*(key and PrecedentBatch.objects.get(key=key) for key in bookmark["batches"]))
        except (FileNotFoundError, ValueError, LookupError, TypeError, PrecedentBatch.DoesNotExist):
            return None

    def _after(self, last: PrecedentBatch | None, *, is_urgent: bool) -> QuerySet[PrecedentBatch]:
        return batches(self.modality, is_urgent=is_urgent).filter(pk__gt=last.pk if last else 0)

    def _is_unreadable(self, query: Query) -> bool:
        return self.run(on_index, index_folder(), self.modality, PrototypeIndex.needs_rebuild, query)

    @property
    def _bookmark(self) -> Path:
        return index_folder() / f"{self.modality}.json"

    def _lock(self) -> FileLock:
        """A file even with PostgreSQL, since it is only for the processes that share this folder."""
        return FileLock(settings.DATA_DIR / f"{self.modality}-index.lock")


def _held_by(some: Sequence[PrecedentBatch]) -> QuerySet[Precedent]:
    return Precedent.objects.filter(batch__in=some)
