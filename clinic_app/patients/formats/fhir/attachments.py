"""The text of a note that is attached to a resource."""

import base64
from collections.abc import Iterable
from email.message import Message
from html.parser import HTMLParser

from clinic_app.patients.formats.fhir.documents import Json
from clinic_app.patients.formats.text_notes import MAX_NOTE_BYTES
from clinic_app.patients.formats.values import Unusable

TOO_LONG = f"Their note is over {MAX_NOTE_BYTES // 2**20} MiB."
PLAIN_TYPES = ("text/plain", "text/markdown")
HTML_TYPES = ("text/html", "application/xhtml+xml")
LINE_BREAKING_TAGS = {"br", "p", "div", "li", "tr", "h1", "h2", "h3", "h4", "h5", "h6"}


def text_in(attachments: Iterable[Json]) -> str:
    """Several attachments are one note in several formats, so the first that is text will do."""
    for attachment in attachments:
        header = Message()
        header["Content-Type"] = attachment.get("contentType", "text/plain")
        if "data" in attachment and header.get_content_type() in PLAIN_TYPES + HTML_TYPES:
            content = base64.b64decode(attachment["data"])
            if len(content) > MAX_NOTE_BYTES:
                raise Unusable(TOO_LONG)
            text = content.decode(header.get_content_charset("utf-8-sig"), errors="replace")
            text = text.encode(errors="replace").decode().replace("\0", " ")  # UTF-7 can spell half a character.
            return _PageText(text).text if header.get_content_type() in HTML_TYPES else text
    return ""


class _PageText(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self._parts: list[str] = []
        self.feed(html)
        self.close()
        self.text = "".join(self._parts)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._parts.append("\n" if tag in LINE_BREAKING_TAGS else " " if tag in ("td", "th") else "")

    def handle_data(self, data: str) -> None:
        if self.cdata_elem is None:  # Not inside a script or a style sheet.
            self._parts.append(data)
