"""The XML files of the Indiana University chest X-ray collection, one report each."""

from collections.abc import Iterator

from clinic_app.files.documents import xml_in
from clinic_app.files.sources import Skipped, Source
from clinic_app.reports.formats.fields import Field, field_named, report_from
from ml.clara.reports import PastReport
from ml.errors import BadInput
from ml.studies import Modality


def read(source: Source) -> Iterator[PastReport | Skipped]:
    root = xml_in(source)
    citations = [root] if root.tag == "eCitation" else root.findall("{*}eCitation")
    if not citations:
        raise BadInput("It is not an Open-i report: it has no eCitation element.")
    for citation in citations:
        texts = citation.iterfind(".//{*}AbstractText")
        parts = [(field_named(text.get("Label", "")), "".join(text.itertext())) for text in texts]
        parts += [(Field.ID, element.get("id", "")) for element in citation.iterfind("{*}uId")]
        parts += [(Field.ANCHORS, _heading(term.text or "")) for term in citation.iterfind("{*}MeSH/{*}major")]
        yield report_from([*parts, (Field.MODALITY, Modality.XRAY)], str(source.name))


def _heading(mesh_entry: str) -> str:
    """An entry is an inverted heading and its qualifiers, as in "Fractures, Bone/ribs/left"."""
    return " ".join(reversed(mesh_entry.partition("/")[0].split(", ")))
