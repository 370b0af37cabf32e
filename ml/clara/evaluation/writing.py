"""The paper's tables: how closely drafted Findings match those that the radiologists wrote."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from statistics import mean

from ml.clara import drafting
from ml.clara.anchors import anchors_read
from ml.clara.completion import Session
from ml.clara.evaluation.clinic import XRAY, Clinic, apart, clinic_for
from ml.clara.evaluation.overlap import bleu, cider, tokens
from ml.clara.evaluation.phenotypes import PhenotypeReader, average_precision, labels
from ml.clara.evaluation.retrieving import by_retrieval_alone
from ml.clara.guards.claims import normal_anchor
from ml.clara.guards.facts import ABSENT_BELOW
from ml.clara.reports import Request, Section
from ml.clara.training.open_i import OpenIReport
from ml.clara.training.typist import sentences_in
from ml.clara.typed import sentences_of
from ml.figures import Cell, Setup, Table
from ml.studies import Analysis

CONSTANTS_TRIED, CONSTANT_CHOSEN_ON = 40, 400
REPORTS_BY_ANCHOR_COUNT = 80
PREFIX_WORDS = 2
HEADER = (
    *("", "BLEU-1", "BLEU-2", "BLEU-3", "BLEU-4", "CIDEr"),
    *("Normal: BLEU-4 / CIDEr", "Abnormal: BLEU-4 / CIDEr", "Counting full stops: BLEU-4 / CIDEr"),
)
CONSTANT = "One constant normal report"


def drafts(setup: Setup) -> Iterator[Table]:
    clinic = clinic_for(setup)
    studies, given = clinic.studies, [one.report.anchors for one in clinic.studies]
    analyses = [clinic.analyses[one.report.id] for one in studies]
    written = {
        "Given anchors, the rest normal": [_drafted(clinic, anchors) for anchors in given],
        "The same, without the edit module": [_drafted(clinic, anchors, edits=False) for anchors in given],
        "Given anchors, blanks for the rest": [_drafted(clinic, anchors, is_vouched_for=False) for anchors in given],
        "Predicted anchors, the rest normal": [_drafted(clinic, one.suggested) for one in analyses],
        "Predicted anchors, blanks for what the encoder leaves open": [
            _from_the_film(clinic, one.suggested, _cleared(one)) for one in analyses
        ],
        CONSTANT: [constant_report(clinic)] * len(studies),
    }
    where = f"{len(studies)} `{clinic.split}` reports"
    yield Table(f"Whole Findings, on {where}", HEADER, [_row(name, studies, texts) for name, texts in written.items()])
    written["The radiologists' own Findings"] = [one.report.findings for one in studies]
    yield _phenotypes(f"Anchors read back from the text, on {where}", clinic, written)


def anchor_counts(setup: Setup) -> Iterator[Table]:
    clinic = clinic_for(setup)
    studies = clinic.studies[:REPORTS_BY_ANCHOR_COUNT]
    rows = [
        _row(f"Up to {count}", studies, [_drafted(clinic, _all_anchors(one)[:count]) for one in studies])
        for count in range(1, 6)
    ]
    rows.append(_row(CONSTANT, studies, [constant_report(clinic)] * len(studies)))
    title = f"Whole Findings by the number of anchors, on the first {len(studies)} `{clinic.split}` reports"
    yield Table(title, HEADER, rows)


def prefixes(setup: Setup) -> Iterator[Table]:
    clinic = clinic_for(setup)
    commonest: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for sentence in (one for report in clinic.archive for one in sentences_in(report.findings)):
        commonest[_prefix(sentence).lower()][sentence[len(_prefix(sentence)) :]] += 1

    def looked_up(session: Session, request: Request) -> str:
        endings = commonest[sentences_in(request.text)[-1].strip().lower()]
        return max(endings, key=endings.__getitem__, default="").lstrip()

    def ours(session: Session, request: Request) -> str:
        return drafting.rest(session, request, clinic.index.search)

    def unedited(session: Session, request: Request) -> str:
        session.fetch(request, clinic.index.search)
        return by_retrieval_alone(session, request, whole=True)

    studies = clinic.studies
    written = {
        "Ours, given all the openings as an outline": [_from_outline(clinic, one) for one in studies],
        "One at a time, each after our own last": [_finished(one, ours) for one in studies],
        "One at a time, the author correcting each": [_finished(one, ours, corrected=True) for one in studies],
        "The commonest sentence that the guards admit, unedited": [_finished(one, unedited) for one in studies],
        "The commonest sentence with that prefix, unguarded": [_finished(one, looked_up) for one in studies],
    }
    rows = [_row(name, studies, texts) for name, texts in written.items()]
    rows.append(_row(CONSTANT, studies, [constant_report(clinic)] * len(studies)))
    yield Table(
        f"Findings with each sentence's first two words given, on {len(studies)} `{clinic.split}` reports", HEADER, rows
    )


@cache
def constant_report(clinic: Clinic) -> str:
    """Of the archive's commonest normal Findings, those that score best on the archive."""
    normal = Counter(one.findings for one in clinic.archive if normal_anchor(XRAY) in one.anchors and one.findings)
    references = [tokens(one.findings) for one in clinic.archive if one.findings][:CONSTANT_CHOSEN_ON]
    return max(
        (text for text, _ in normal.most_common(CONSTANTS_TRIED)),
        key=lambda text: bleu([tokens(text)] * len(references), references)[-1],
    )


@cache
def _drafted(clinic: Clinic, anchors: tuple[str, ...], *, is_vouched_for: bool = True, edits: bool = True) -> str:
    return _findings(clinic, Request(Section.FINDINGS, "", anchors, rest_is_normal=is_vouched_for), None, edits=edits)


@cache
def _from_the_film(clinic: Clinic, suggested: tuple[str, ...], cleared: tuple[str, ...]) -> str:
    """Films that agree in these two get one draft, made without an embedding, to keep the run short."""
    return _findings(clinic, Request(Section.FINDINGS, ""), Analysis(XRAY, dict.fromkeys(cleared, 0.0), suggested))


def _cleared(analysis: Analysis) -> tuple[str, ...]:
    return tuple(name for name, score in analysis.anchors.items() if score is not None and score < ABSENT_BELOW)


def _findings(clinic: Clinic, request: Request, analysis: Analysis | None, *, edits: bool = True) -> str:
    return drafting.findings_for(Session(XRAY, analysis=analysis), request, clinic.index.search, edits=edits)


def _from_outline(clinic: Clinic, study: OpenIReport) -> str:
    sentences = sentences_in(study.report.findings)
    outline = " ".join(one if _prefix(one) == one else f"{_prefix(one)}…" for one in sentences)
    request = Request(Section.FINDINGS, "", study.report.anchors, outline)
    return drafting.from_outline(Session(XRAY), request, clinic.index.search)


def _finished(study: OpenIReport, way: Callable[[Session, Request], str], *, corrected: bool = False) -> str:
    """What was offered for each sentence. Unless `corrected`, the next one follows that and not the radiologist's."""
    session, sentences, written = Session(XRAY), sentences_in(study.report.findings), list[str]()
    for number, sentence in enumerate(sentences):
        text = _prefix(sentence)
        if text != sentence:
            typed = " ".join([*(sentences[:number] if corrected else written), text, ""])
            request = Request(Section.FINDINGS, typed, study.report.anchors)
            text = f"{text} {way(session, request)}"
        written.append(f"{text.rstrip(' .')}.")
    return " ".join(written)


def _prefix(sentence: str) -> str:
    return " ".join(sentence.split()[:PREFIX_WORDS])


def _all_anchors(study: OpenIReport) -> tuple[str, ...]:
    """Few studies have five named anchors, so their MeSH headings follow as free ones."""
    headings = (code.split("/")[0].split(",")[0].lower() for code in study.mesh if code != "normal")
    named = study.report.anchors
    unnamed = (one for one in headings if not set(named) & set(anchors_read(XRAY, [tuple(one.split())])))
    return tuple(dict.fromkeys([*named, *unnamed]))


def _row(name: str, studies: Sequence[OpenIReport], texts: Sequence[str]) -> list[Cell]:
    def scored(*, with_stops: bool) -> list[tuple[list[str], list[str], float]]:
        ours = [tokens(text, with_stops=with_stops) for text in texts]
        theirs = [tokens(one.report.findings, with_stops=with_stops) for one in studies]
        return list(zip(ours, theirs, cider(ours, theirs), strict=True))

    def figures(some: list[tuple[list[str], list[str], float]]) -> list[float]:
        ours, theirs, ciders = zip(*some, strict=True)
        return [*bleu(ours, theirs), mean(ciders)]

    everything, *others = [*apart(studies, scored(with_stops=False)), scored(with_stops=True)]
    return [name, *figures(everything), *("{3:.3f} / {4:.3f}".format(*figures(one)) if one else None for one in others)]


def _phenotypes(title: str, clinic: Clinic, written: dict[str, list[str]]) -> Table:
    reader = PhenotypeReader([report for report in clinic.archive if report.findings])
    truth, rows = labels([one.report for one in clinic.studies]), []
    for name, texts in written.items():
        chances = reader.chances(texts)
        right = ((chances > 0.5) == truth).mean(1).tolist()
        stated = [
            anchor in anchors_read(XRAY, (sentence.words for sentence in sentences_of(text)))
            for one, text in zip(clinic.studies, texts, strict=True)
            for anchor in one.report.anchors
            if anchor != normal_anchor(XRAY)
        ]
        accuracies = (mean(some) if some else None for some in apart(clinic.studies, right))
        rows.append([name, f"{mean(stated):.1%}" if stated else None, average_precision(chances, truth), *accuracies])
    return Table(title, ("", "True anchors stated", "PR-AUC", "Accuracy", "Normal studies", "Abnormal studies"), rows)
