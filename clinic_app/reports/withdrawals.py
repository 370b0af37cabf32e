"""A signed report's text in pieces, each with whether an addendum has withdrawn it."""

from collections.abc import Iterable
from itertools import pairwise

from clinic_app.reports.models import Addendum, Report
from clinic_app.reports.sections import Heading
from ml.language.sentences import sentence_spans

Pieces = list[tuple[str, bool]]


def marked_sections(report: Report) -> list[tuple[Heading, Pieces]]:
    addenda = list(report.addenda.all())
    return [(heading, _pieces(text, addenda if heading.is_clinical else ())) for heading, text in report.sections]


def marked_addenda(report: Report) -> list[tuple[Addendum, Pieces]]:
    """The newest first."""
    addenda = list(report.addenda.select_related("signed_by").reverse())
    return [(addendum, _pieces(addendum.text, addenda[:later])) for later, addendum in enumerate(addenda)]


def _pieces(text: str, later: Iterable[Addendum]) -> Pieces:
    withdrawn = {sentence for addendum in later for sentence in addendum.withdrawn}
    cuts = [0, *(cut for span in sentence_spans(text) for cut in span), len(text)]
    return [(text[start:end], text[start:end] in withdrawn) for start, end in pairwise(cuts)]
