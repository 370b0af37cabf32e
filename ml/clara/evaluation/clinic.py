"""The clinic that is evaluated: Open-i's `train` split is its archive, and another split its new studies."""

import atexit
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import cache, cached_property, lru_cache
from typing import TypeVar

from ml.clara.guards.claims import normal_anchor
from ml.clara.prototypes import PrototypeIndex, temporary_index
from ml.clara.reports import PastReport
from ml.clara.training.open_i import OpenIReport, open_i_reports
from ml.figures import Setup
from ml.studies import Analysis, Modality
from ml.study_analysis import analyse_files

Value = TypeVar("Value")
XRAY = Modality.XRAY


class Clinic:
    def __init__(self, setup: Setup) -> None:
        self.split = setup.split or "test"
        self.archive = [one.report for one in open_i_reports(setup.data, "train")]
        self.studies = [one for one in open_i_reports(setup.data, self.split) if one.report.findings][: setup.limit]
        self._indexes = ExitStack()
        atexit.register(self._indexes.close)

    def index_of(self, reports: Iterable[PastReport], modality: Modality = XRAY) -> PrototypeIndex:
        index = self._indexes.enter_context(temporary_index(modality, reports))
        index.search = lru_cache(4096)(index.search)  # type: ignore[method-assign]
        return index

    @cached_property
    def index(self) -> PrototypeIndex:
        return self.index_of(self.archive)

    @cached_property
    def analyses(self) -> dict[str, Analysis]:
        """By report. A study with no readable film has nothing assessed."""
        with_films = {one.report.id: one.film for one in self.studies if one.film}
        found = dict(zip(with_films, analyse_files(list(with_films.values())), strict=True))
        return {
            one.report.id: its if isinstance(its := found.get(one.report.id), Analysis) else Analysis(XRAY, {})
            for one in self.studies
        }


clinic_for = cache(Clinic)


def apart(studies: Sequence[OpenIReport], values: Sequence[Value]) -> list[list[Value]]:
    """The values of all the studies, of the normal ones, and of the abnormal ones."""
    is_normal = [normal_anchor(XRAY) in one.report.anchors for one in studies]
    pairs = list(zip(values, is_normal, strict=True))
    return [list(values), *([value for value, normal in pairs if normal == wanted] for wanted in (True, False))]
