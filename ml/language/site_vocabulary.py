"""A site's OMOP vocabulary, as `site_loading` stores it. A process keeps the one that it first opens."""

import sqlite3
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ml.records import Code, System

FILE_NAME = "vocabulary.sqlite3"
_DOTTED = {System.ICD10, System.ICD9, System.ICD9_PROCEDURE}
_folders: list[Path] = []


class SiteConcept(NamedTuple):
    id: int
    name: str
    vocabulary: str
    code: str
    concept_class: str
    system: str
    kind: str  # A `Kind`, or empty for any other domain.
    is_class: int  # A grouping such as an ATC class, which need not hold for every use of its members.


class SiteVocabulary:
    def __init__(self, path: Path) -> None:
        self._store = sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True, check_same_thread=False)
        (self.version,) = self._store.execute("SELECT version FROM loaded").fetchone()

    def concept(self, concept_id: int) -> SiteConcept | None:
        return next(iter(self._concepts("WHERE id = ?", concept_id)), None)

    def coded(self, code: Code) -> list[SiteConcept]:
        if code.system is System.OTHER:
            return []
        value = code.value.strip().upper()
        value = value.replace(".", "") if code.system in _DOTTED else value
        return self._concepts("WHERE system = ? AND replace(code, '.', '') = ?", code.system.value, value)

    def named(self, words: Iterable[str], kind: str) -> list[SiteConcept]:
        """The standard concepts with a name or synonym of just these words."""
        return self._concepts("JOIN name ON concept = id WHERE words = ? AND kind = ?", name_key(words), kind)

    def parents(self, concept: SiteConcept) -> list[SiteConcept]:
        return self._concepts("JOIN link ON parent = id WHERE child = ?", concept.id)

    def _concepts(self, condition: str, *values: str | int) -> list[SiteConcept]:
        rows = self._store.execute(f"SELECT concept.* FROM concept {condition}", values)
        return list(map(SiteConcept._make, rows))


def name_key(words: Iterable[str]) -> str:
    return " ".join(sorted(words))


def use_folder(folder: Path) -> None:
    """Say where the site's vocabulary is, if it has one. Call this before anything is linked."""
    _folders[:] = [folder]
    loaded.cache_clear()


@cache
def loaded() -> SiteVocabulary | None:
    return next((SiteVocabulary(folder / FILE_NAME) for folder in _folders if (folder / FILE_NAME).exists()), None)


def version() -> str:
    """Changes with each load, so that stored results can tell when they are out of date. Empty if there is none."""
    site = loaded()
    return site.version if site else ""
