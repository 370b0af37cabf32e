"""A criterion's tree as JSON, so that readings and corrections can be stored.

It follows the dataclasses, so renaming a clause or one of its fields takes a migration of the stored trees.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import MISSING, fields, is_dataclass, replace
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from ml.deepenroll import bounds, clauses
from ml.deepenroll.clauses import InCohort, Node
from ml.deepenroll.criteria import Criterion, with_cohorts
from ml.deepenroll.walks import own_parts
from ml.language.terminology import Term, terminology
from ml.records import Kind

ROOT = "0"
TYPES = vars(bounds) | vars(clauses)
hints_of: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def to_json(value: Any) -> Any:
    """Fields at their defaults are left out. A term keeps only what the vocabulary does not say of it."""
    if isinstance(value, Term):
        plain = vars_of(_plain_term(value.id, value.name, value.kind))
        own = {name: to_json(each) for name, each in vars_of(value).items() if each != plain[name]}
        return {"id": value.id, "name": value.name, "kind": value.kind.value} | own
    if is_dataclass(value):
        given = (f.name for f in fields(value) if f.default is MISSING or getattr(value, f.name) != f.default)
        return {"type": type(value).__name__} | {name: to_json(getattr(value, name)) for name in given}
    if isinstance(value, tuple):
        return [to_json(each) for each in value]
    return value.value if isinstance(value, Enum) else value


def from_json(stored: Any, hint: Any = Node) -> Any:
    """The inverse of `to_json`. It trusts its input, so it is not for what a user sends."""
    hint = without_none(hint)
    if isinstance(stored, dict) and hint is Term:
        return replace(_plain_term(stored["id"], stored["name"], Kind(stored["kind"])), **_decoded(Term, stored))
    if isinstance(stored, dict):
        made = TYPES[stored["type"]]
        return made(**_decoded(made, stored))
    if isinstance(stored, list):
        return tuple(from_json(each, get_args(hint)[0]) for each in stored) if get_origin(hint) else hint(*stored)
    return hint(stored) if stored is not None and isinstance(hint, type) and issubclass(hint, Enum) else stored


def walk(node: Node, path: str = ROOT) -> Iterator[tuple[str, Node]]:
    """The criterion's own nodes, each with its path: "0.2" is the root's third part."""
    yield path, node
    for number, part in enumerate(own_parts(node)):
        yield from walk(part, f"{path}.{number}")


def own_tree(tree: Node) -> Node:
    """Without its cohort, and the other cohorts' requirements that come with it."""
    return tree.parts[0] if isinstance(tree, InCohort) else tree


def with_trees(criteria: Sequence[Criterion], trees: Sequence[Node | None]) -> list[Criterion]:
    """With each `own_tree` replaced, or dropped where it is None. The other cohorts' criteria learn of it."""
    if list(trees) == [own_tree(criterion.tree) for criterion in criteria]:
        return list(criteria)
    kept = [(one, tree) for one, tree in zip(criteria, trees, strict=True) if tree]
    cohorts = [(replace(one, tree=tree), one.tree.name if isinstance(one.tree, InCohort) else "") for one, tree in kept]
    return list(with_cohorts(cohorts))


def vars_of(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def without_none(hint: Any) -> Any:
    others = [each for each in get_args(hint) if each is not NoneType]
    return others[0] if isinstance(hint, UnionType) and len(others) == 1 else hint


def _decoded(made: type, stored: dict[str, Any]) -> dict[str, Any]:
    return {name: from_json(stored[name], hint) for name, hint in hints_of(made).items() if name in stored}


def _plain_term(term_id: str, name: str, kind: Kind) -> Term:
    return terminology()[term_id] if term_id in terminology() else Term(term_id, name, kind, known=False)
