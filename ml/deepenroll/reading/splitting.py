"""Split eligibility text into an outline of items, each an exact span. What an item means is not decided here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise

from ml.deepenroll.rules import rules
from ml.language.datafiles import any_of, listed
from ml.language.sentences import sentence_spans

DEEPEST_LIST = 6
_LINE = re.compile(r"[^\r\n\u2028\x0b\x0c]*(?:\r{0,9}\n|[\r\u2028\x0b\x0c])?")
_MARKER = re.compile(
    r"(?P<bullet>\\?[-*•·●○◦▪■□–—+‣➢\uf0b7\uf0a7](?=\s|[A-Z(])|o(?=\s+[A-Z]))"
    r"|(?P<decimal>\d{1,2}(?:\.\d{1,2}){1,3}\.?(?=\s+[A-Z][a-z]))"
    r"|(?P<number>[(\[]?\d{1,2}\\?[.)\]](?=\s|[A-Z]))"
    r"|(?P<letter>\(?(?:[a-z]|[ivx]{2,4})\\?[.)](?=\s))"
    r"|(?P<capital>\(?[A-Z]\\?\)(?=\s)|[A-Z]\.(?=\s+[A-Z]))"
)
_SECTION = r"(?:(?:key|main|major|general) )?(?:in|ex|non-in)clusion(?:ary)?"
_INLINE_HEADING = re.compile(rf"(?:^|(?<=[.;:] )|(?<=[.;])|(?<= )- )[*#_ ]*{_SECTION}(?: criteria)? ?:[*_]*", re.I)
_DASHED_HEADING = re.compile(r"--[A-Z][A-Za-z\s/]{5,60}--")
_INLINE_BULLET = re.compile(r"(?<=[a-z.:)])- (?=[A-Z])| [•●] ?")
_FOLDED_MARKERS = {
    "number": re.compile(r"(?<!\S)(\d{1,2})\.\s+(?=[A-Za-z<>≤≥])"),
    "bullet": re.compile(r"(?<=[^\d\s])\s+-\s+(?=[A-Z<>≤≥])|(?<=[:;.])\s+-\s+|(?<=\d)\s+-\s+(?=[A-Z][a-z])"),
}
_FOLDED_INDENT = 2
_OPEN_ENDED = re.compile(r"(?:[,(:/<>=]|\b(?:or|and|of|the|with|for|to|in|by|than|if|a|e\.g\.))\s*\Z", re.I)
_LEADS_IN = re.compile(r":[*_\s]*\Z|\bfollowing\b|\bas follows\b", re.I)
_OPENS_A_LIST = re.compile(r"(?:following|follows|defined|includ)[^.:]{0,200}:\Z", re.I)
_RUNS_ON = re.compile(r"(?:;|\bor|\band)\Z")
_SOFTENS = re.compile(r"\b(?:allowed|permitted|acceptable|(?<!not )eligible|may (?!not)|not required)", re.I)
# The old registry indents every line by eight spaces and wraps it before column 100.
_WRAPPED_INDENT, _WRAPPED_WIDTH = 8, 96
_LONG_LINE = 45
_TITLE_WORDS = 7


@dataclass
class Item:
    """`start` and `end` hold the item's own words, without its bullet or its children."""

    start: int
    end: int
    indent: int = 0
    marker: str = ""  # The style of its bullet or number; empty for a paragraph.
    run_on: bool = False  # Cut from a list that had lost its line breaks, and so its nesting.
    children: list["Item"] = field(default_factory=list)

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.children[-1].span[1] if self.children else self.end


def outline(text: str) -> list[Item]:
    parts = (part for block in _blocks(text) for part in _at_headings(text, block))
    return _nested(text, [piece for part in parts for item in _unfolded(text, part) for piece in _pieces(text, item)])


@cache
def layout_pattern(name: str) -> str:
    return any_of(re.escape(entry).replace(r"\ ", r"\s+") for entry in listed(rules("wording")["layout"][name]))


def _blocks(text: str) -> list[Item]:
    """Paragraphs and list items, with their wrapped lines joined."""
    blocks: list[Item] = []
    previous = ""
    for found in _LINE.finditer(text):
        line = found[0].rstrip()
        if words := line.lstrip().lstrip("\ufeff"):
            lead = len(line) - len(words)
            indent, end = len(line[:lead].expandtabs(4)), found.start() + len(line)
            marker = _MARKER.match(words)
            if previous and _continues(blocks[-1], previous, words, indent, marked=bool(marker)):
                blocks[-1].end = end
            else:
                style = (marker.lastgroup or "") + "." * marker[0].rstrip(".").count(".") if marker else ""
                own = words[marker.end() :].lstrip() if marker else words
                if marker and marker["bullet"] and (second := _MARKER.match(own)) and not second["capital"]:
                    own = own[second.end() :].lstrip()
                blocks.append(Item(end - len(own), end, indent, style))
        previous = line if words else ""
    return blocks


def _continues(block: Item, previous: str, words: str, indent: int, *, marked: bool) -> bool:
    full = indent >= _WRAPPED_INDENT and len(previous) + len(words.split()[0]) >= _WRAPPED_WIDTH
    if marked:
        return full and indent != block.indent and words[0] != "*"
    if full or (block.marker and indent > block.indent) or block.start == block.end:
        return True
    if previous.endswith((".", ";", ":")):
        return False
    return len(previous) >= _LONG_LINE and (words[0].islower() or bool(_OPEN_ENDED.search(previous[-12:])))


def _cut(text: str, item: Item, cuts: list[int]) -> list[Item]:
    parts = []
    for start, end in pairwise([item.start, *sorted(item.start + cut for cut in cuts), item.end]):
        if (words := text[start:end]).strip():
            parts.append(replace(item, start=end - len(words.lstrip()), end=start + len(words.rstrip()), children=[]))
    return parts


def _at_headings(text: str, block: Item) -> Iterator[Item]:
    words = text[block.start : block.end]
    cuts = [
        edge
        for pattern in (_INLINE_HEADING, _DASHED_HEADING)
        for found in pattern.finditer(words)
        for edge in found.span()
    ]
    bullets = [] if block.marker else list(_INLINE_BULLET.finditer(words))
    for part in _cut(text, block, cuts + [found.start() for found in bullets if len(bullets) > 1]):
        if (marker := _MARKER.match(text, part.start, part.end)) and not part.marker:
            yield from _cut(text, replace(part, start=marker.end(), marker=marker.lastgroup or ""), [])
        else:
            yield part


def _unfolded(text: str, item: Item) -> list[Item]:
    """A list that was written on one line: "One of these: - gout - asthma", or "Either: 1. gout 2. asthma"."""
    words = text[item.start : item.end]
    for style, pattern in _FOLDED_MARKERS.items():
        marks = [found for found in pattern.finditer(words) if not _is_in_brackets(words, found.start())]
        if style == "number":
            marks = list(_counting_up(marks))
        is_led_in = bool(marks) and words[: marks[0].start()].rstrip().endswith(":")
        if len(marks) > 1 or (marks and is_led_in and style == "bullet"):
            edges = [0, *(edge for found in marks for edge in found.span()), len(words)]
            spans = [(item.start + start, item.start + end) for start, end in zip(edges[::2], edges[1::2], strict=True)]
            lead, *members = (_cut(text, replace(item, start=start, end=end), []) for start, end in spans)
            is_nested = bool(lead) and (
                is_led_in or style == "number" or not words[: marks[0].start()].rstrip().endswith(".")
            )
            indent = item.indent + _FOLDED_INDENT * is_nested
            return lead + [replace(one, indent=indent, marker=style) for member in members for one in member]
    return [item]


def _counting_up(marks: list[re.Match[str]]) -> Iterator[re.Match[str]]:
    wanted = 1
    for found in marks:
        if int(found[1]) == wanted:
            wanted += 1
            yield found


def _is_in_brackets(words: str, position: int) -> bool:
    before = words[max(0, position - 200) : position]
    return before.count("(") > before.count(")")


def _pieces(text: str, item: Item) -> list[Item]:
    """A paragraph's sentences, and the items of a list that was run together."""
    words = text[item.start : item.end]
    if item.marker:
        return [item]
    starts = [found for found in _run_on_start().finditer(words) if not _inside_a_phrase(words, found)]
    if len(starts) > 1 or re.match("[A-Z /]{20,}: ", words):
        cuts = [found.start() for found in starts] + [found.end() for found in starts if found["topic"]]
        return [replace(part, run_on=True) for part in _cut(text, item, cuts)]
    flat = re.sub(r"\s", " ", words)
    continuation = re.compile(rf"{layout_pattern('continuations')}\b|[a-z(]")
    spans = sentence_spans(flat)[1:]
    return _cut(
        text, item, [a for a, b in spans if not continuation.match(flat, a) and not _SOFTENS.search(flat, a, b)]
    )


@cache
def _run_on_start() -> re.Pattern[str]:
    topic = rf"(?=[A-Z])(?P<topic>(?i:{layout_pattern('topics')}):)"
    return re.compile(rf"(?<!\S)(?:{topic}|(?<=\s){layout_pattern('item_starts')}(?![a-z]))")


def _inside_a_phrase(words: str, start: re.Match[str]) -> bool:
    before = words[max(0, start.start() - 200) : start.start()]
    unfinished = (
        _is_in_brackets(words, start.start()) or before.rstrip().endswith(".") or _OPEN_ENDED.search(before[-30:])
    )
    return not start["topic"] and not start[0].endswith(":") and bool(unfinished)


def _nested(text: str, items: list[Item]) -> list[Item]:
    roots: list[Item] = []
    above: list[Item] = []
    for item in items:
        while above and (len(above) >= DEEPEST_LIST or not _belongs_to(text, item, above)):
            above.pop()
        (above[-1].children if above else roots).append(item)
        above.append(item)
    return list(_with_lists_found(text, roots))


def _with_lists_found(text: str, items: list[Item]) -> Iterator[Item]:
    """Paragraphs after a colon that run on with semicolons are its list, up to the first that does not."""
    at = 0
    while at < len(items):
        item, end = items[at], at + 1
        if not (item.marker or item.children) and _OPENS_A_LIST.search(text, item.start, item.end):
            while (
                end < len(items) - 1
                and not items[end].marker
                and _RUNS_ON.search(text[items[end].start : items[end].end][-8:])
            ):
                end += 1
            is_closed = end > at + 1 and not items[end].marker and text[items[end].end - 1] != ":"
            end = end + 1 if is_closed else at + 1
            item.children = items[at + 1 : end]
        yield item
        at = end


def _belongs_to(text: str, item: Item, above: list[Item]) -> bool:
    parent = above[-1]
    words = text[parent.start : parent.end]
    if not parent.marker:
        is_title = len(words.split()) <= _TITLE_WORDS and not words.endswith(".") and not parent.run_on
        deeper = item.indent > parent.indent or (bool(item.marker) and item.indent == parent.indent)
        return deeper and (is_title or bool(_LEADS_IN.search(words)))
    if item.indent != parent.indent:
        return item.indent > parent.indent + (item.marker == parent.marker == "number")  # "9." is aligned with "10.".
    # Pasted lists often lose their indents, and then only a change of numbering shows the nesting.
    styles = {earlier.marker for earlier in above if earlier.indent == item.indent}
    return bool(item.marker) and item.marker not in styles and bool(parent.children or _LEADS_IN.search(words))
