"""JSON and XML within limits, since a few bytes of either can ask for gigabytes. No Django."""

import re
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

import orjson
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import XMLParser

from clinic_app.files.sources import Source
from ml.errors import BadInput

MAX_JSON_VALUES = 20_000_000
MAX_JSON_NESTING = 254  # Where orjson stops writing.
MAX_XML_BYTES = 64 * 2**20
MAX_XML_VALUES = 2_000_000
MAX_XML_NESTING = 100
MAX_NAMESPACE_CHARACTERS = 200  # It is copied into every name that uses it.
ESCAPED_NUL = re.compile(r"((?<!\\)(?:\\\\)*)\\u0000")


def json_in(text: str) -> Any:
    """Raises `orjson.JSONDecodeError` if it is not JSON, and `BadInput` if it is past a limit."""
    document = orjson.loads(checked_json(text))
    if len(text) > 2 * MAX_JSON_NESTING:
        try:
            orjson.dumps(document)  # Many times faster than walking it.
        except orjson.JSONEncodeError:
            raise BadInput(f"The JSON is nested more than {MAX_JSON_NESTING} deep.") from None
    return document


def checked_json(text: str) -> str:
    """Old systems pad their fields with NUL, which PostgreSQL cannot store, so it becomes a space."""
    if len(text) > MAX_JSON_VALUES and sum(map(text.count, ",[{")) > MAX_JSON_VALUES:
        raise BadInput(f"The JSON holds more than {MAX_JSON_VALUES // 10**6} million values; export it in parts.")
    may_hold_nul = "\\" in text and "\\u0000" in text  # One character is found much faster than six.
    return ESCAPED_NUL.sub(r"\1 ", text) if may_hold_nul else text


def xml_in(source: Source) -> Element:
    """Raises `BadInput`, whose message leaves it to the caller to name the file."""
    if source.path.stat().st_size > MAX_XML_BYTES:
        raise BadInput(f"An XML file may be {MAX_XML_BYTES // 2**20} MiB at most; export it in parts.")
    text = source.text().lstrip()
    if text.count("<") + text.count('="') + text.count("='") > MAX_XML_VALUES:
        raise BadInput(
            f"The XML has more than {MAX_XML_VALUES // 10**6} million tags and attributes; export it in parts."
        )
    parser = XMLParser(target=_ShallowTree(), forbid_dtd=True)
    try:
        parser.feed(text)
        return parser.close()
    except ParseError as error:
        raise BadInput(f"It is damaged XML ({error}); export it again.") from error
    except DefusedXmlException as error:
        raise BadInput("It may declare XML entities, which are not loaded; remove its DOCTYPE.") from error


class _ShallowTree(TreeBuilder):
    depth = 0

    def start(self, tag: Any, attributes: Any) -> Element:
        self.depth += 1
        if self.depth > MAX_XML_NESTING:
            raise BadInput(f"The XML is nested more than {MAX_XML_NESTING} deep; export it again.")
        return super().start(tag, attributes)

    def end(self, tag: Any) -> Element:
        self.depth -= 1
        return super().end(tag)

    def start_ns(self, prefix: str, name: str) -> None:
        if len(name) > MAX_NAMESPACE_CHARACTERS:
            raise BadInput(f"An XML namespace has more than {MAX_NAMESPACE_CHARACTERS} characters; export it again.")
