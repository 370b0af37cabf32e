"""A criterion's tree as plain form controls, and the tree that their values make.

The controls follow the fields of the clauses' dataclasses. A control is named by its node's path and its field, as in
"0.1.range.low", and one that is not sent keeps its value.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, is_dataclass, replace
from enum import Enum
from typing import Any, get_args

from ml.deepenroll import clauses
from ml.deepenroll.bounds import DAYS_IN, Grade, Limit, Range, Scale, Window
from ml.deepenroll.clauses import Branch, Node
from ml.deepenroll.criteria import Criterion, read_criterion
from ml.deepenroll.planning.trees import ROOT, hints_of, vars_of, walk, without_none
from ml.deepenroll.walks import own_parts
from ml.errors import BadInput
from ml.language.terminology import Term, terminology
from ml.language.units import convert
from ml.records import Kind

LONGEST_VALUE = 1000
LARGEST_NUMBER = 1e9
LINKS = ("also", "never")
LABELS = {
    "term": "What",
    "tense": "When",
    "most_days": "Within the last (days)",
    "least_days": "Begun at least (days ago)",
    "onset": "Began within the window",
    "qualifiers": "Words that narrow it",
    "excepting": "Other than",
    "family": "In a relative",
    "is_acute": "Acute",
    "is_doubted": "Other words may narrow it",
    "is_presumed": "Most patients will pass",
    "needs_value": "It turns on a value",
    "count": "At least how many",
    "scale": "Graded by",
    "low": "From grade",
    "high": "Up to grade",
}
JOINS: dict[str, type[Branch]] = {"all": clauses.AllOf, "any": clauses.AnyOf}
SCALES = {"× ULN": Scale.UPPER, "× LLN": Scale.LOWER}
SIGNS = {"low": ("≥", ">"), "high": ("≤", "<")}

Values = Mapping[str, str]


@dataclass(frozen=True)
class Control:
    name: str
    label: str
    kind: str  # "text", "number", "flag" or "choice".
    value: str
    choices: tuple[str, ...] = ()

    @property
    def field(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def spoken(self) -> str:
        """A limit's three controls share a label, which this tells apart."""
        part = self.field.rpartition("_")[2]
        return f"{self.label}: {part}" if part in ("sign", "unit") else self.label


def controls_of(node: Node, path: str) -> list[Control]:
    """Those of one node, without its parts'. Any node also takes `action` and `wording`, which start empty."""
    if type(node) in JOINS.values():
        join = "all" if type(node) is clauses.AllOf else "any"
        return [Control(f"{path}.join", "How many must hold", "choice", join, (*JOINS,))]
    return [
        control for name, value, hint in _fields(node) for control in _controls(node, f"{path}.{name}", value, hint)
    ]


def actions_of(node: Node, path: str) -> dict[str, str]:
    actions = {"opposite": "Mean the opposite", "ask": "Ask at the visit instead"}
    if isinstance(node, clauses.InCohort):
        del actions["opposite"]
    if isinstance(node, clauses.Qualified):
        actions["first"] = "Ignore the words not understood"
    if isinstance(node, clauses.Ambiguous):
        actions |= {"first": "Take the first reading", "second": "Take the second reading"}
    return actions | {"remove": "Rule nobody out" if path == ROOT else "Remove this part"}


def edited(criterion: Criterion, values: Values) -> Node:
    """The tree with `values` applied. Raises `BadInput` for a control that it lacks or a value that cannot hold.

    Beside the controls, "PATH.link.NAME" is "also", "never" or "" for a recorded concept, and "PATH.link" names one
    more that counts.
    """
    known, linkable = set(), []
    for path, node in walk(criterion.tree):
        known |= {f"{path}.action", f"{path}.wording", *(control.name for control in controls_of(node, path))}
        linkable += [f"{path}.link"] * hasattr(node, "also")
    for name, value in values.items():
        if name not in known and not any(name == start or name.startswith(f"{start}.") for start in linkable):
            raise BadInput(f"This criterion has no control named {name[:60]!r}. Load it again to see its controls.")
        if len(value) > LONGEST_VALUE or "\0" in value:
            raise BadInput(f"A value must be plain text of at most {LONGEST_VALUE:,} characters.")
    values = {name: value.strip() for name, value in values.items()}
    if wording := values.get(f"{ROOT}.wording"):
        return read_criterion("exclusion" if criterion.kind == "exclusion" else "inclusion", wording).tree
    if values.get(f"{ROOT}.action") == "ask":
        return clauses.Ask(criterion.text)
    return _edited(criterion.tree, ROOT, values) or clauses.Remark(criterion.text)


def _edited(node: Node, path: str, values: Values) -> Node | None:
    action = values.get(f"{path}.action", "")
    if action not in ("", *actions_of(node, path)):
        raise BadInput(f"The action must be one of: {', '.join(actions_of(node, path))}.")
    if action in ("remove", "ask"):
        return clauses.Ask(str(node)) if action == "ask" else None
    result: Node | None
    if wording := values.get(f"{path}.wording"):
        result = read_criterion("inclusion", wording).tree
    elif isinstance(node, Branch) and action in ("first", "second"):
        number = int(action == "second")
        result = _edited(node.parts[number], f"{path}.{number}", values)
    elif isinstance(node, Branch):
        result = _edited_branch(_with_fields(node, path, values), path, values)
    else:
        result = _with_links(_with_fields(node, path, values), path, values)
    return clauses.negated(result) if result and action == "opposite" else result


def _edited_branch(node: Branch, path: str, values: Values) -> Node | None:
    own = own_parts(node)
    parts = [_edited(part, f"{path}.{number}", values) for number, part in enumerate(own)]
    kept = tuple(filter(None, parts))
    if not kept:
        return None
    if type(node) in JOINS.values():
        join = _chosen(controls_of(node, path)[0], values)
        return JOINS[join](kept) if len(kept) > 1 or kept == own else kept[0]
    if isinstance(node, clauses.AtLeast):
        if not 1 <= node.count <= len(kept):
            raise BadInput(f"“At least” needs a number from 1 to {len(kept)}, as it has that many parts.")
        return replace(node, parts=kept)
    if len(kept) < len(own):
        return kept[0] if isinstance(node, clauses.Ambiguous) else parts[isinstance(node, clauses.IfThen)]
    if isinstance(node, clauses.Not) and kept != own:
        return clauses.negated(kept[0])
    return replace(node, parts=kept + node.parts[len(own) :])


def _fields(value: Any) -> Iterator[tuple[str, Any, Any]]:
    for name, each in vars_of(value).items():
        if name not in ("parts", "name", "words", "text", *LINKS):
            yield name, each, without_none(hints_of(type(value))[name])


def _controls(owner: Any, name: str, value: Any, hint: Any) -> Iterator[Control]:
    field = name.rpartition(".")[2]
    label = LABELS.get(field) or field.removeprefix("is_").replace("_", " ").capitalize()
    if hint is Range:
        yield from _range_controls(owner, name, value or Range())
    elif hint is Term or get_args(hint)[:1] in ((Term,), (str,)):
        listed: Any = value if isinstance(value, tuple) else filter(None, [value])
        yield Control(name, label, "text", "; ".join(getattr(each, "name", each) for each in listed))
    elif hint is Window:
        for part, each, part_hint in _fields(value or Window()):
            yield from _controls(owner, f"{name}.{part}", each, part_hint)
    elif is_dataclass(hint) and value:
        for part, each, part_hint in _fields(value):
            yield from _controls(value, f"{name}.{part}", each, part_hint)
    elif hint is bool:
        yield Control(name, label, "flag", "on" * bool(value))
    elif hint in (int, float):
        yield Control(name, label, "number", "" if value is None else f"{value:.10g}")
    elif isinstance(hint, type) and issubclass(hint, Enum):
        choices = [str(member.value) for member in hint] + [""] * (value is None)
        yield Control(name, label, "choice", "" if value is None else str(value.value), tuple(dict.fromkeys(choices)))
    elif hint is str:
        yield Control(name, label, "text", value)


def _range_controls(owner: Any, name: str, span: Range) -> Iterator[Control]:
    is_age, is_dose = isinstance(owner, clauses.Age), name.endswith(".dose")
    usual_unit = _unit_of(span.limits[0]) if span.limits else ""
    for side, limit in (("low", span.low), ("high", span.high)):
        label, signs = f"{'Lower' if side == 'low' else 'Upper'} limit{' of daily dose' * is_dose}", SIGNS[side]
        yield Control(f"{name}.{side}_sign", label, "choice", signs[bool(limit and not limit.inclusive)], signs)
        yield Control(f"{name}.{side}", label, "number", f"{limit.value:.10g}" if limit else "")
        unit = _unit_of(limit) if limit else usual_unit
        yield Control(f"{name}.{side}_unit", label, "choice" if is_age else "text", unit, (*DAYS_IN,) * is_age)


def _unit_of(limit: Limit) -> str:
    return next((name for name, scale in SCALES.items() if scale is limit.scale), limit.unit)


def _with_fields(owner: Any, path: str, values: Values) -> Any:
    """A field whose controls were not touched keeps its value exactly."""
    for field, value, hint in _fields(owner):
        controls = list(_controls(owner, f"{path}.{field}", value, hint))
        if any(values.get(control.name, control.value) != control.value for control in controls):
            owner = replace(owner, **{field: _parsed(owner, f"{path}.{field}", value, hint, controls, values)})
    if isinstance(owner, clauses.Measure) and any(name.startswith(f"{path}.") for name in values):
        _refuse_foreign_units(owner)
    return owner


def _parsed(owner: Any, name: str, value: Any, hint: Any, controls: list[Control], values: Values) -> Any:
    if hint is Range:
        span = _range_from(controls, values)
        if not span.limits and not name.endswith(".dose"):
            raise BadInput("Give a lower limit, an upper limit or both.")
        return span if span.limits else None
    if hint is Window:
        window = _with_fields(value or Window(), name, values)
        return None if replace(window, onset=False) == Window() else window
    if is_dataclass(hint) and hint is not Term:
        part = _with_fields(value, name, values)
        return None if isinstance(part, Grade) and part.low is None and part.high is None else part
    (control,) = controls
    text = _chosen(control, values)
    is_optional = hints_of(type(owner))[control.field] != hint
    if control.kind == "flag":
        return text.lower() not in ("", "0", "false", "off")
    if not text and is_optional:
        return None
    if control.kind == "number":
        number = _number(control, text, least=0)
        return round(number) if hint is int else number
    if control.kind == "choice":
        return next(member for member in hint if str(member.value) == text)
    if hint is Term:
        return _term(text, like=value)
    listed = tuple(filter(None, map(str.strip, text.split(";"))))
    return text if hint is str else listed if get_args(hint)[0] is str else tuple(map(_term, listed))


def _chosen(control: Control, values: Values) -> str:
    text = values.get(control.name, control.value)
    text = {">=": "≥", "<=": "≤"}.get(text, text)
    if control.choices and text not in control.choices:
        raise BadInput(f"“{control.label}” must be one of: {', '.join(map(repr, control.choices))}.")
    return text


def _number(control: Control, text: str, least: float = -LARGEST_NUMBER) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not least <= number <= LARGEST_NUMBER:
        kind = "a number that is not negative" if least == 0 else "a number"
        raise BadInput(f"“{control.label}” must be {kind}, written like 7.5, not {text[:20]!r}.")
    return number


def _range_from(controls: list[Control], values: Values) -> Range:
    def limit(sign: Control, number: Control, unit: Control) -> Limit | None:
        if not (text := _chosen(number, values)):
            return None
        written = _chosen(unit, values)
        scale = SCALES.get(f"× {written.upper().lstrip('X× ')}", Scale.ABSOLUTE)
        return Limit(_number(number, text), _chosen(sign, values) in "≥≤", "" if scale else written, scale)

    low, high = limit(*controls[:3]), limit(*controls[3:])
    if low and high and (low.unit, low.scale) == (high.unit, high.scale) and low.value > high.value:
        raise BadInput(f"The lower limit, {low}, is above the upper limit, {high}.")
    return Range(low, high)


def _term(phrase: str, like: Term | None = None) -> Term:
    """A measurement and an allergy stay so. Anything else may become another kind of thing."""
    if not phrase:
        raise BadInput("Say what the clause is about, or remove it.")
    kind = like.kind if like and like.kind in (Kind.MEASUREMENT, Kind.ALLERGY) else None
    term = terminology().term_for_phrase(phrase, kind)
    return terminology().term_for_phrase(phrase, like.kind) if like and not term.known else term


def _refuse_foreign_units(clause: clauses.Measure) -> None:
    for limit in clause.range.limits:
        if limit.unit and clause.term.unit and convert(limit.value, limit.unit, clause.term) is None:
            raise BadInput(f"{clause.term.name} cannot be given in {limit.unit[:30]!r}. Use {clause.term.unit}.")


def _with_links(node: Any, path: str, values: Values) -> Node:
    if not hasattr(node, "also"):
        return node
    links = {name: side for side in LINKS for name in getattr(node, side)}
    prefix = f"{path}.link."
    links |= {name.removeprefix(prefix): side for name, side in values.items() if name.startswith(prefix)}
    if added := values.get(f"{path}.link"):
        links[added] = "also"
    if not set(links.values()) <= {"", *LINKS}:
        raise BadInput("A link must be “also”, “never” or empty.")
    return replace(node, **{side: tuple(sorted(name for name in links if links[name] == side)) for side in LINKS})
