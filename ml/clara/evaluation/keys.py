"""Keys that a simulated author needs, with each part of the model taken away in turn."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean
from tomllib import loads

import orjson

from ml.clara.anchors import anchors_read
from ml.clara.completion import Session
from ml.clara.evaluation.clinic import XRAY, Clinic, apart, clinic_for
from ml.clara.evaluation.retrieving import by_retrieval_alone
from ml.clara.evaluation.writing import constant_report
from ml.clara.prototypes import PrototypeIndex
from ml.clara.reports import PastReport, Request, Section
from ml.clara.training.open_i import OpenIReport
from ml.clara.training.typist import keys_to_type, sentences_in, typeable
from ml.clara.typed import sentences_of
from ml.figures import Cell, Setup, Table
from ml.studies import Analysis, Modality

REPORTS_IN_ABLATIONS = 100
HEADER = ("", "Keys a report", "Saved", "Normal studies", "Abnormal studies")
EEG_IMPRESSIONS = re.compile("IMPRESSION|INTERPRETATION|DIAGNOS")
EEG_PREAMBLES = re.compile("HISTORY|TIME|DATE|NOTE")
_SIDE = re.compile(r"\b(left|right|bilateral)")

Suggester = Callable[[PastReport], Callable[[str], str]]


def keys(setup: Setup) -> Iterator[Table]:
    clinic = clinic_for(setup)
    studies, unsafe = _typeable(clinic.studies), []

    def watched(report: PastReport) -> Callable[[str], str]:
        suggest = _editor(clinic.index)(report)

        def checked(typed: str) -> str:
            offered = suggest(typed)
            unsafe.append("XXXX" in offered or _invents_a_side(typed, offered))
            return offered

        return checked

    rows = [_row("Ours, with the true anchors", studies, watched), _row(*_constant(clinic, studies))]
    title = f"Keys to type the Findings of {len(studies)} `{clinic.split}` reports ({sum(unsafe)} unsafe suggestions)"
    yield Table(title, HEADER, rows)


def ablations(setup: Setup) -> Iterator[Table]:
    clinic = clinic_for(setup)
    studies, index = _typeable(clinic.studies)[:REPORTS_IN_ABLATIONS], clinic.index
    embedded = {name: Analysis(XRAY, {}, embedding=one.embedding) for name, one in clinic.analyses.items()}
    restyle, starters = _restyler(), clinic.index_of([])
    restyled = [one._replace(report=restyle(one.report)) for one in studies]
    rows = [
        _row("Prototypes, embedding and anchors", studies, _editor(index, embedded)),
        _row("Without the prototypes", studies, _editor(None, embedded)),
        _row("Without the embedding", studies, _editor(index)),
        _row("Without the anchors", studies, _editor(index, embedded, has_anchors=False)),
        _row("Predicted anchors in place of given ones", studies, _editor(index, clinic.analyses, has_anchors=False)),
        _row("Without the edit module", studies, _editor(index, suggest=by_retrieval_alone)),
        _row("Starter sentences alone", studies, _editor(starters)),
        _row("Another style, with starter sentences alone", restyled, _editor(starters)),
        _row("Another style, with its archive", restyled, _editor(clinic.index_of(map(restyle, clinic.archive)))),
        _row(*_constant(clinic, studies)),
    ]
    yield Table(f"What each part saves, on the first {len(studies)} `{clinic.split}` reports", HEADER, rows)


def eeg_keys(setup: Setup) -> Iterator[Table]:
    index, reports = clinic_for(setup).index_of([], Modality.EEG), _sample_eeg_reports(setup.data)[: setup.limit]
    rows: list[list[Cell]] = []
    for name, has_anchors in (("Anchors read from the report", True), ("No anchors", False)):
        editors = {section: _editor(index, has_anchors=has_anchors, section=section) for section in Section}
        counts = [keys_to_type(text, editors[its](report)) for report in reports for its, text in report.sections()]
        characters = sum(len(text) for report in reports for _, text in report.sections())
        rows.append([name, sum(counts) / len(reports), f"{1 - sum(counts) / characters:.0%}"])
    yield Table(f"Keys to type {len(reports)} sample EEG reports, with starter sentences alone", HEADER[:3], rows)


def _editor(
    index: PrototypeIndex | None,
    analyses: dict[str, Analysis] | None = None,
    *,
    has_anchors: bool = True,
    section: Section = Section.FINDINGS,
    suggest: Callable[[Session, Request], str] = lambda session, request: session.suggest(request).text,
) -> Suggester:
    def for_report(report: PastReport) -> Callable[[str], str]:
        session = Session(index.modality if index else XRAY, analysis=analyses[report.id] if analyses else None)
        earlier = report.findings if section is Section.IMPRESSION else ""

        def after(typed: str) -> str:
            request = Request(section, typed, report.anchors if has_anchors else (), earlier)
            if index:
                session.fetch(request, index.search)
            return suggest(session, request)

        return after

    return for_report


def _constant(clinic: Clinic, studies: Sequence[OpenIReport]) -> tuple[str, Sequence[OpenIReport], Suggester]:
    """It offers the rest of whichever of its sentences begins as typed."""
    stock = sentences_in(constant_report(clinic))

    def after(typed: str) -> str:
        begun = sentences_in(typed)[-1]
        return next((one[len(begun) :] for one in stock if one.startswith(begun) and one not in typed), "")

    return "One constant normal report", studies, lambda report: after


def _row(name: str, studies: Sequence[OpenIReport], suggester: Suggester) -> list[Cell]:
    counts = [keys_to_type(one.report.findings, suggester(one.report)) for one in studies]
    everything, *by_kind = (mean(some) if some else None for some in apart(studies, counts))
    saved = 1 - sum(counts) / sum(len(one.report.findings) for one in studies)
    return [name, everything, f"{saved:.0%}", *by_kind]


def _typeable(studies: Sequence[OpenIReport]) -> list[OpenIReport]:
    texts = ((one, typeable(one.report.findings)) for one in studies)
    return [one._replace(report=replace(one.report, findings=text)) for one, text in texts if text]


def _invents_a_side(typed: str, offered: str) -> bool:
    sides = _SIDE.finditer((typed + offered).lower())
    return any(side.start() >= len(typed) and side[0] not in typed.lower() for side in sides)


def _restyler() -> Callable[[PastReport], PastReport]:
    instead_of = loads(Path(__file__).with_name("other_style.toml").read_text())["instead_of"]
    phrase = re.compile(rf"\b(?:{'|'.join(sorted(instead_of, key=len, reverse=True))})\b", re.IGNORECASE | re.ASCII)

    def replaced(found: re.Match[str]) -> str:
        other = instead_of[found[0].lower()]
        return other.capitalize() if found[0][0].isupper() else other

    def restyled(report: PastReport) -> PastReport:
        findings, impression = (phrase.sub(replaced, text) for _, text in report.sections())
        return replace(report, findings=findings, impression=impression)

    return restyled


def _sample_eeg_reports(data: Path) -> list[PastReport]:
    """Less their histories and times. Whatever is not a conclusion counts as Findings."""
    reports = []
    for row in map(orjson.loads, (data / "eeg" / "text" / "mtsamples_eeg_reports.jsonl").read_bytes().splitlines()):
        parts = [one for one in row["sections"] if not EEG_PREAMBLES.search(one["heading"])]
        findings, impression = (
            " ".join(
                " ".join(one["text"] for one in parts if bool(EEG_IMPRESSIONS.search(one["heading"])) == it).split()
            )
            for it in (False, True)
        )
        anchors = anchors_read(Modality.EEG, (one.words for one in sentences_of(f"{findings} {impression}")))
        reports.append(PastReport(row["id"], findings, impression, anchors))
    return reports
