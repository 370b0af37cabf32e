"""The prototype index: every distinct sentence of a clinic's reports, in Whoosh."""

import pickle
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock
from whoosh import index
from whoosh.filedb.filestore import FileStorage
from whoosh.reading import IndexReader

from ml.clara.anchors import anchors_read, named_anchors
from ml.clara.candidates import Candidates, Query
from ml.clara.prototypes.documents import INDEX_NAME, IndexedReport, IndexedSentence, author_key, report_key, schema
from ml.clara.prototypes.names import anonymous_sentences, spellings
from ml.clara.prototypes.retrieval import Retriever
from ml.clara.reports import PastReport, Section
from ml.clara.starters import starters
from ml.clara.words import Words, fingerprint, finished, words_of
from ml.studies import Modality

BATCH_REPORTS = 5000
# Whoosh has no error of its own for a file that is cut short or overwritten.
_DAMAGE = (
    index.IndexError,
    index.EmptyIndexError,
    pickle.PickleError,
    struct.error,
    zlib.error,
    OSError,
    EOFError,
    ValueError,
    TypeError,
    LookupError,
)


class IndexUnavailable(Exception):
    """The index is missing, damaged or of another schema version. `rebuild` mends all three."""


class PrototypeIndex:
    """Any number of processes may search it and write to it; writers take turns."""

    def __init__(self, folder: Path, modality: Modality) -> None:
        self.folder, self.modality = folder / modality, modality
        self._lock = FileLock(folder / f"{modality}.lock")
        self._unfinished = folder / f"{modality}.unfinished"
        self._retriever: Retriever | None = None

    def needs_rebuild(self, query: Query | None = None) -> bool:
        """Whether it is half-built, or cannot answer `query`."""
        try:
            self.search(query or Query(Section.FINDINGS))
        except IndexUnavailable:
            return True
        return self._unfinished.exists()

    def search(self, query: Query) -> Candidates:
        """Sees whatever has been committed by now. Raises `IndexUnavailable`."""
        # A commit in another process can merge a segment away just as it is being opened.
        with suppress(IndexUnavailable):
            return self._search(query)
        return self._search(query)

    def add(self, reports: Iterable[PastReport]) -> int:
        """How many were new or changed. A new index gets the starters.

        A report replaces an earlier one with its id, so one with no text takes that one out.
        """
        with self._lock:
            if not self.folder.exists():
                return self.rebuild(reports)
            added, remaining = 0, iter(reports)
            while batch := list(islice(remaining, BATCH_REPORTS)):
                with self._changing() as change:
                    added += change.add(batch)
            return added

    def rebuild(self, reports: Iterable[PastReport]) -> int:
        with self._lock:
            self._unfinished.touch()
            self._create()
            added = self.add(reports)
            self._unfinished.unlink()
            return added

    def close(self) -> None:
        if self._retriever:
            self._retriever.close()
        self._retriever = None

    def _search(self, query: Query) -> Candidates:
        with self._reporting_damage():
            self._retriever = self._retriever or Retriever(self._open(), self.modality)
            return self._retriever.search(query)

    def _create(self) -> None:
        self.close()
        self.folder.mkdir(parents=True, exist_ok=True)
        for file in self.folder.glob("*.*"):
            if file.is_file():
                file.unlink()
        index.create_in(self.folder, schema(), INDEX_NAME)
        with self._changing() as change:
            for starter in starters(self.modality):
                words = tuple(spellings()[word] for word in finished(words_of(starter.text)))
                change.sentence(words).starter[starter.section.value] = starter.weight

    def _open(self) -> index.FileIndex:
        """What Whoosh calls mapping a file copies it, which for a large index takes 0.2 s and hundreds of megabytes."""
        return FileStorage(str(self.folder), supports_mmap=False).open_index(INDEX_NAME)

    @contextmanager
    def _changing(self) -> Iterator["_Change"]:
        with self._reporting_damage(), self._open().writer(limitmb=256) as writer, writer.reader() as reader:
            change = _Change(reader, self.modality)
            yield change
            for number in change.replaced:
                writer.delete_document(number)
            for document in change.documents():
                writer.add_document(**document)

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            self.close()
            raise IndexUnavailable(f"The {self.modality} sentence index cannot be used; rebuild it.") from error


@contextmanager
def temporary_index(modality: Modality, reports: Iterable[PastReport] = ()) -> Iterator[PrototypeIndex]:
    with TemporaryDirectory() as folder, closing(PrototypeIndex(Path(folder), modality)) as index:
        index.add(reports)
        yield index


def search(folder: Path, modality: Modality, query: Query) -> Candidates:
    """`PrototypeIndex.search` for a process pool, which keeps the index open between calls."""
    return _kept_open(folder, modality).search(query)


_kept_open = cache(PrototypeIndex)


class _Change:
    """The documents that one commit replaces, each read once and written once."""

    def __init__(self, reader: IndexReader, modality: Modality) -> None:
        self.reader, self.modality = reader, modality
        self.replaced: set[int] = set()
        self._sentences: dict[str, IndexedSentence] = {}
        self._reports: dict[str, IndexedReport | None] = {}

    def add(self, reports: list[PastReport]) -> int:
        added = 0
        anonymous = anonymous_sentences(reports, is_known=lambda word: ("sentence", word) in self.reader)
        for report, sentences in zip(reports, anonymous, strict=True):
            plain = [(section.value, self.sentence(words).words) for section, words in sentences]
            texts = tuple((section, " ".join(words)) for section, words in plain)
            anchors = named_anchors(self.modality, report.anchors)
            anchors = anchors or anchors_read(self.modality, (words for _, words in plain))
            indexed = IndexedReport(texts, anchors, author_key(report.author))
            added += self.replace(report_key(report.id), indexed if texts else None)
        return added

    def replace(self, key: str, report: IndexedReport | None) -> bool:
        if key not in self._reports:
            self._reports[key] = IndexedReport(**record) if (record := self._take(key)) else None
        old, self._reports[key] = self._reports[key], report
        for counted, step in ((report, 1), (old, -1)):
            if counted:
                self._count(counted, step)
        return old != report

    def sentence(self, written: Words) -> IndexedSentence:
        words = tuple(map(str.lower, written))
        return self._sentence(fingerprint(words), words, tuple(word for word in written if word != word.lower()))

    def documents(self) -> Iterator[dict[str, Any]]:
        yield from (one.document(self.modality) for one in self._sentences.values() if one.uses or one.starter)
        yield from (report.document(key) for key, report in self._reports.items() if report)

    def _sentence(self, key: str, words: Words = (), capitalised: Words = ()) -> IndexedSentence:
        if key not in self._sentences:
            record = self._take(key)
            self._sentences[key] = IndexedSentence(**record) if record else IndexedSentence(words, capitalised)
        return self._sentences[key]

    def _count(self, report: IndexedReport, step: int) -> None:
        for section, key in set(report.fingerprints()):
            sentence = self._sentence(key)
            for counts, name in ((sentence.uses, section), (sentence.authors, report.author)):
                counts[name] = counts.get(name, 0) + step
                if not counts[name] or not name:
                    del counts[name]

    def _take(self, key: str) -> dict[str, Any] | None:
        for number in self.reader.postings("key", key).all_ids() if ("key", key) in self.reader else ():
            self.replaced.add(number)
            return self.reader.stored_fields(number)["record"]
        return None
