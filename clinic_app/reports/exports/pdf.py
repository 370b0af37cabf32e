"""A PDF/A, typeset by Typst, which shapes any script. The report reaches `report.typ` as data, never as markup."""

import re
import unicodedata
from functools import cache
from pathlib import Path

import orjson
import typst

from clinic_app.reports.exports.document import ADDENDUM, CRITICAL, RETRACTION, Block, Document, Standing, moment
from ml.errors import BadInput

LAYOUT = Path(__file__).with_name("report.typ")
TONES = {ADDENDUM: "caution", RETRACTION: "alarm", CRITICAL: "alarm"}
NO_FONT = re.compile(r'the text `?"(.+?)"`? could not be displayed')


def write(document: Document) -> bytes:
    """PDF/A allows no character that lacks a glyph, so one that no font has is spelled as its code point."""
    content = {
        "title": document.title,
        "details": document.details,
        "standing": document.standing,
        "is_retracted": document.standing is Standing.RETRACTED,
        "blocks": [_laid_out(block) for block in document.blocks],
        "signature": str(document.signatures[0]),
        "issue": f"Study {document.study.pk}, as of {moment(document.changes[-1])}",
    }
    written = original = orjson.dumps(content).decode()
    lacking = {letter for letter in written if unicodedata.category(letter) == "Co"}  # Each font draws its own.
    while True:
        written = written.translate({ord(letter): f"[U+{ord(letter):04X}]" for letter in lacking})
        try:
            return typst.compile(
                LAYOUT,
                font_paths=_fonts(),
                sys_inputs={"report": written, "spelled": "yes" * (written != original)},
                pdf_standards="a-2u",
                timestamp=int(document.changes[-1].timestamp()),
            )
        except typst.TypstError as error:
            lacking = {letter for text in NO_FONT.findall(error.diagnostic) for letter in _unescaped(text)}
            if not (lacking := {letter for letter in lacking if not letter.isascii() and letter in written}):
                raise BadInput("This report holds a character that a PDF cannot; export it as text.") from error


def _laid_out(block: Block) -> dict[str, object]:
    lines: list[list[tuple[str, bool]]] = [[]]
    for text, is_withdrawn in block.pieces:
        first, *rest = text.split("\n")
        lines[-1].append((first, is_withdrawn))
        lines += [[(part, is_withdrawn)] for part in rest]
    laid = [{"pieces": line, "is_right_to_left": _is_right_to_left("".join(t for t, _ in line))} for line in lines]
    return {"label": block.label, "tone": TONES.get(block.code), "is_void": block.is_void, "lines": laid}


def _is_right_to_left(line: str) -> bool:
    return next((kind for kind in map(unicodedata.bidirectional, line) if kind in ("L", "R", "AL")), "L") != "L"


def _unescaped(text: str) -> str:
    return re.sub(r"\\u\{(\w+)\}", lambda escape: chr(int(escape[1], 16)), text)


@cache
def _fonts() -> typst.Fonts:
    """Typst's own, and the machine's for other scripts. Finding the machine's is slow, so it is done once."""
    return typst.Fonts()
