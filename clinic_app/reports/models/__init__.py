from clinic_app.reports.models.critical import CriticalList, CriticalResult, Means
from clinic_app.reports.models.macros import Macro
from clinic_app.reports.models.precedents import Precedent, PrecedentBatch
from clinic_app.reports.models.reports import (
    MAX_ANCHOR_CHARACTERS,
    MAX_ANCHORS,
    MAX_SECTION_CHARACTERS,
    Addendum,
    Report,
)
from clinic_app.reports.models.studies import (
    CRITICAL,
    MODALITIES,
    STATUS_FILTERS,
    UNIDENTIFIED,
    UNSIGNED,
    Status,
    Study,
    StudyFile,
    StudyQuerySet,
)

__all__ = [
    "CRITICAL",
    "MAX_ANCHORS",
    "MAX_ANCHOR_CHARACTERS",
    "MAX_SECTION_CHARACTERS",
    "MODALITIES",
    "STATUS_FILTERS",
    "UNIDENTIFIED",
    "UNSIGNED",
    "Addendum",
    "CriticalList",
    "CriticalResult",
    "Macro",
    "Means",
    "Precedent",
    "PrecedentBatch",
    "Report",
    "Status",
    "Study",
    "StudyFile",
    "StudyQuerySet",
]
