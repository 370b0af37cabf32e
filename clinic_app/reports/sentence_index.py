"""Keeps the Whoosh index of sentences in step with the database, which holds the truth."""

import operator
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q, QuerySet
from filelock import FileLock, Timeout

from clinic_app.reports.index_calls import on_index
from clinic_app.reports.models import Precedent
from ml.clara.candidates import Query
from ml.clara.prototypes import IndexUnavailable, PrototypeIndex
from ml.clara.reports import Section
from ml.studies import Modality

REPORTS_PER_COMMIT = 1000  # A report that is signed during an import waits for one commit.
ANY_QUERY = Query(Section.FINDINGS)


def index_folder() -> Path:
    return settings.DATA_DIR / "index"


def withdraw(precedents: QuerySet[Precedent]) -> None:
    """Their sentences leave the index with the next `add_signed`. The rows stay, so that it knows which to take out."""
    precedents.update(findings="", impression="", anchors=[], is_indexed=False)


@dataclass(frozen=True)
class SentenceIndex:
    """`run(function, *arguments)` does Whoosh's part. The server passes one that does it in another process."""

    modality: Modality
    run: Callable[..., Any] = operator.call

    def add_signed(self) -> None:
        """Also takes out what was withdrawn. An archive is left to the job that imports it."""
        urgent = Q(report__isnull=False) | Q(findings="", impression="")
        self._add(self._unindexed().filter(urgent), lambda added: None)

    def add_all(self, progress: Callable[[float], None]) -> None:
        total = self._unindexed().count()
        self._add(self._unindexed(), lambda added: progress(added / max(total, added)))

    def repair(self, query: Query = ANY_QUERY) -> None:
        """Rebuild the index if it is missing, half-built, or too damaged to answer `query`."""
        if self._needs_rebuild(query):
            with self._lock():
                if self._needs_rebuild(query):  # Whoever held the lock may have been rebuilding it.
                    self._rebuild()

    def rebuild(self) -> int:
        """Returns how many reports went into the new index."""
        with self._lock():
            return self._rebuild()

    def _add(self, waiting: QuerySet[Precedent], progress: Callable[[int], None]) -> None:
        added = 0
        while waiting.exists():
            self.repair()
            # The lock's holder may index these rows itself, so look again rather than queue behind a whole import.
            with suppress(Timeout), self._lock().acquire(timeout=0.2):
                batch = list(waiting.order_by(F("report").asc(nulls_last=True), "id")[:REPORTS_PER_COMMIT])
                try:
                    self._write(PrototypeIndex.add, batch)
                except IndexUnavailable:
                    self._rebuild()
                added += len(batch)
                progress(max(added, 1))

    def _rebuild(self) -> int:
        precedents = list(Precedent.objects.filter(modality=self.modality))
        self._write(PrototypeIndex.rebuild, precedents)
        return len(precedents)

    def _write(self, method: Callable[..., int], precedents: list[Precedent]) -> None:
        self.run(on_index, index_folder(), self.modality, method, [each.as_past_report() for each in precedents])
        waiting = [each for each in precedents if not each.is_indexed]
        for start in range(0, len(waiting), REPORTS_PER_COMMIT):
            written = {each.pk: each.as_past_report() for each in waiting[start : start + REPORTS_PER_COMMIT]}
            with transaction.atomic():  # One that was amended or withdrawn meanwhile must be written again.
                now = Precedent.objects.select_for_update().filter(pk__in=written)
                unchanged = [each.pk for each in now if each.as_past_report() == written[each.pk]]
                Precedent.objects.filter(pk__in=unchanged).update(is_indexed=True)

    def _needs_rebuild(self, query: Query) -> bool:
        return self.run(on_index, index_folder(), self.modality, PrototypeIndex.needs_rebuild, query)

    def _unindexed(self) -> QuerySet[Precedent]:
        return Precedent.objects.filter(modality=self.modality, is_indexed=False)

    def _lock(self) -> FileLock:
        """Held from reading rows to marking them, so that a rebuild cannot drop what was added meanwhile."""
        return FileLock(settings.DATA_DIR / f"{self.modality}-index.lock")
