"""Searching and rewriting a criterion's tree."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ml.deepenroll.clauses import (
    Age,
    Ambiguous,
    Branch,
    Clause,
    Defining,
    Finding,
    IfThen,
    InCohort,
    Measure,
    Node,
    Not,
    Qualified,
    Result,
    Unknown,
)


def own_parts(node: Node) -> tuple[Node, ...]:
    """Less other cohorts' requirements and the name that values define."""
    return node.parts[: 1 if isinstance(node, InCohort | Defining) else None] if isinstance(node, Branch) else ()


def nodes_in(node: Node) -> Iterator[Node]:
    """The node, its `own_parts`, and theirs."""
    yield node
    for part in own_parts(node):
        yield from nodes_in(part)


def clauses_in(node: Node) -> list[Clause]:
    return [found for found in nodes_in(node) if not isinstance(found, Branch)]


def findings_in(node: Node) -> list[Finding]:
    return [found for found in nodes_in(node) if isinstance(found, Finding)]


def rewritten(node: Node, change: Callable[[Clause], Node]) -> Node:
    if isinstance(node, Branch):
        return replace(node, parts=tuple(rewritten(part, change) for part in node.parts))
    return change(node)


def with_findings(node: Node, change: Callable[[Finding, bool], Node], wanted: bool = True) -> Node:
    """Change each finding, knowing whether having it is in the patient's favour."""
    if isinstance(node, Branch):
        flips = isinstance(node, Not | IfThen)
        parts = (
            with_findings(part, change, wanted != (flips and not number)) for number, part in enumerate(node.parts)
        )
        return replace(node, parts=tuple(parts))
    return change(node, wanted) if isinstance(node, Finding) else node


def is_understood(node: Node) -> bool:
    return not any(
        isinstance(found, Unknown | Qualified)
        or (isinstance(found, Ambiguous) and not all(isinstance(part, Age) for part in found.parts))
        or (isinstance(found, Finding) and bool(found.unread))
        or (isinstance(found, Finding | Measure | Result) and not found.term.known)
        for found in nodes_in(node)
    )
