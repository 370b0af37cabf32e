"""Exceptions to a criterion: subtypes left out, looser limits for a subgroup, and waivers that are not understood."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from ml.deepenroll.clauses import (
    Age,
    AllOf,
    Ask,
    Clause,
    Finding,
    IfThen,
    IsSex,
    Measure,
    Node,
    Not,
    Remark,
    Unknown,
    Unless,
    all_of,
    negated,
)
from ml.deepenroll.reading.caution import doubted
from ml.deepenroll.reading.elaborations import qualify
from ml.deepenroll.reading.members import JOINERS
from ml.deepenroll.reading.phrases import PEOPLE, names_a_value
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, position_of, roles_of, split_at, text_of, without
from ml.deepenroll.rules import rules
from ml.deepenroll.walks import clauses_in, findings_in, is_understood, nodes_in, rewritten, with_findings
from ml.language.terminology import Term, terminology
from ml.records import Kind

GroupReader = Callable[[Tokens], Node | None]  # Reads the words for a group of patients.


def hoisted(tokens: Tokens) -> tuple[Tokens, list[Tokens]]:
    """The sentence without its exceptions, and the exceptions, which are taken to cover all of it."""
    exceptions: list[Tokens] = []
    kept: Tokens = []
    for token in tokens:
        if token.role is Role.GROUP and _is_an_exception(token.value, kept):
            exceptions.append(token.value)
        elif token.role is Role.ITEMS and not has(kept, Role.EXCEPT):
            exceptions += filter(_allows, token.value)
            if others := [item for item in token.value if not _allows(item)]:
                kept.append(replace(token, value=others))
        else:
            kept.append(token)
    if (at := _exception_start(kept)) is None:
        return kept, exceptions
    main, exception = kept[:at], kept[at : len(kept) - has(kept[at + 1 :][-1:], Role.SEMICOLON, Role.COMMA)]
    last = exception[-1]
    if last.role is Role.FORBIDDEN or (last.role is Role.WINDOW and has(exception[-2:-1], Role.COMMA)):
        main.append(exception.pop())
    elif last.role is Role.WINDOW and not last.value.least_days and not has(main, Role.WINDOW):
        main.append(last)  # In "cancer other than skin cancer within 5 years" it may be for either.
    return main, [exception, *exceptions]


def waived(tree: Node, waiver: Node) -> Node:
    if isinstance(tree, Unless) and isinstance(tree.parts[1], Unknown) and isinstance(waiver, Unknown):
        return Unless((tree.parts[0], Unknown(f"{tree.parts[1].text}; {waiver.text}")))
    parts = tree.parts if isinstance(tree, AllOf) else (tree,)
    if isinstance(waiver, Unknown) and not re.search(rules("wording")["lists"]["of_who_may_join"], waiver.text, re.I):
        people = [part for part in parts if all(isinstance(one, Age) for one in clauses_in(part))]
        if people and (rest := [part for part in parts if part not in people]):
            return all_of([*people, waived(all_of(rest), waiver)])
    return tree if isinstance(tree, Ask | Remark | Unknown) else Unless((tree, waiver))


def excepting(tree: Node, exception: Tokens, read_group: GroupReader) -> Node:
    tokens = without(_flattened(exception), Role.EXCEPT, Role.ALLOWED, Role.BUT, Role.COUNT, Role.COLON, Role.FOLLOWING)
    if waiver := _another_threshold(tree, tokens, read_group):
        return waived(tree, waiver)
    named = findings_in(tree)
    members = [] if has(tokens, Role.IF) else _members(tokens)
    subtypes = [_subtypes_in(member, named) for member in members]
    is_forbidden = any(isinstance(node, Not) for node in nodes_in(tree))
    if (
        is_forbidden
        and not any(subtypes)
        and members
        and all(_is_another_thing(member, named, exception) for member in members)
    ):
        return tree
    if excepted := tuple(dict.fromkeys(term for terms in subtypes for term in terms)):
        tree = rewritten(tree, lambda clause: _leaving_out(clause, excepted))
        if _ends_with_a_reason(members[-1]):
            tree = with_findings(tree, lambda finding, wanted: finding if wanted else doubted(finding))
        rest = (member for member, terms in zip(members, subtypes, strict=True) if not terms)
        others = [text_of(member) for member in rest if not _is_another_thing(member, named, exception)]
        return waived(tree, Unknown(", ".join(others))) if others else tree
    group = None if has(tokens, Role.IF, Role.NOT) else read_group(tokens)
    if not group or not is_understood(group):
        return waived(tree, Unknown(text_of(exception)))
    if named and not is_forbidden:
        # An exception to something that is needed narrows it: "a solid tumour, except with brain metastases".
        doubt = "" if exception[0].text.lower() == "but not" else "except"
        return tree if has(exception, Role.ALLOWED) else all_of([tree, negated(qualify(group, doubt))])
    return waived(tree, group)


def _ends_with_a_reason(member: Tokens) -> bool:
    """In "chemotherapy other than cisplatin for lung cancer", the last words may be about all chemotherapy."""
    is_an_illness = has(member[-1:], Role.TERM) and member[-1].value.term.kind is Kind.CONDITION
    return is_an_illness and has(member[: position_of(member, Role.FOR) or 0], Role.TERM)


def _allows(item: Tokens) -> bool:
    return has(item[: position_of(item, Role.STOP, Role.SEMICOLON)], Role.ALLOWED) or has(item[:1], Role.EXCEPT)


def _is_an_exception(inside: Tokens, before: Tokens) -> bool:
    is_a_sentence = has(inside, Role.NOT, Role.MUST, Role.MUST_NOT) and not has(inside[:1], Role.EXAMPLES, Role.DEFINED)
    if is_a_sentence or has(inside, Role.EXCEPT, Role.ALLOWED, Role.IF) or has(inside[:1], Role.BUT):
        return True
    gives_another_value = has(inside, Role.RANGE, Role.NUMBER, Role.WINDOW) and has(before, Role.RANGE, Role.WINDOW)
    named_before = {token.value.term for token in before if token.role is Role.TERM}
    is_another_test = (
        has(inside[:1], Role.TERM) and names_a_value(inside[0]) and inside[0].value.term not in named_before
    )
    return gives_another_value and not is_another_test and has(inside, Role.FOR, Role.WITH, *PEOPLE)


def _exception_start(tokens: Tokens) -> int | None:
    if (at := position_of(tokens[1:], Role.EXCEPT)) is not None:
        return at + 1
    breaks = [at for at, token in enumerate(tokens) if token.role in (Role.SEMICOLON, Role.BUT)]
    if (allowed := position_of(tokens, Role.ALLOWED)) and (earlier := [at for at in breaks if 0 < at < allowed]):
        return earlier[-1]
    # "AST below 100, or below 200 if there are liver metastases".
    values = [at for at, token in enumerate(tokens) if token.role is Role.RANGE]
    for at in values[1:]:
        if has(tokens[at - 1 : at], *JOINERS, Role.SEMICOLON) and has(tokens[at + 1 : at + 4], Role.IF, Role.WITH):
            return at
    return None


def _flattened(tokens: Tokens) -> Tokens:
    flat: Tokens = []
    for token in tokens:
        if token.role is Role.ITEMS:
            flat += [one for item in token.value for one in (Token(Role.COMMA, ","), *_flattened(item))]
        else:
            flat.append(token)
    return flat


def _members(tokens: Tokens) -> list[Tokens]:
    """Words such as "adequately treated" describe the next member, and are not one themselves."""
    members = split_at(tokens, *JOINERS, Role.SEMICOLON, Role.STOP)
    return [member for member in members if without(member, Role.DEGREE, Role.TREATMENT, Role.PERSON, Role.WINDOW)]


def _is_below(term: Term, general: Term) -> bool:
    return term != general and terminology().is_a(term, general)


def _subtypes_in(member: Tokens, named: list[Finding]) -> list[Term]:
    terms = [term for token in member if token.role is Role.TERM for term in (token.value.term, *token.value.others)]
    if has(member, Role.NON):  # "Except non-melanoma (basal or squamous) cancer" does not except melanoma.
        return []
    return [term for term in terms if any(_is_below(term, finding.term) for finding in named)]


def _is_another_thing(member: Tokens, named: list[Finding], exception: Tokens) -> bool:
    """ "Warfarin (aspirin is allowed)" needs no exception, as the one is never taken for the other."""
    if has(member, Role.PERSON, Role.WITH, Role.DESCRIBING, Role.NOT) or re.search("unless|if|when", exception[0].text):
        return False
    terms = [token.value.term for token in member if token.role is Role.TERM]
    return (
        len(terms) == 1
        and bool(named)
        and all(one.term.known and one.term.kind is terms[0].kind and not _overlap(one.term, terms[0]) for one in named)
    )


@lru_cache(maxsize=4_096)
def _overlap(term: Term, other: Term) -> bool:
    """Whether one may be taken for the other, as a skin tumour may be a cancer."""
    terms = terminology()
    if term.kind is not Kind.CONDITION:
        return terms.is_a(term, other)
    return any({term.id, other.id} <= terms.lineage(one) for one in terms)


def _leaving_out(clause: Clause, excepted: tuple[Term, ...]) -> Node:
    if not isinstance(clause, Finding):
        return clause
    return replace(clause, excepting=(*clause.excepting, *(term for term in excepted if _is_below(term, clause.term))))


def _another_threshold(tree: Node, tokens: Tokens, read_group: GroupReader) -> Node | None:
    """The same requirement with another limit for a subgroup, as in "(up to 5 × ULN with liver metastases)"."""
    # In "100 to 299 with TSAT below 20" the second value describes the subgroup.
    cut = 2 if roles_of(tokens[:2]) in ([Role.RANGE, Role.WITH], [Role.RANGE, Role.IF]) else len(tokens)
    tokens, described = tokens[:cut], tokens[cut:]
    ranges = [span for token in tokens if token.role is Role.RANGE for span in token.value]
    clauses = [clause for clause in clauses_in(tree) if not isinstance(clause, IsSex | Age)]
    measures = [clause for clause in clauses if isinstance(clause, Measure)]
    if len(ranges) != 1 or measures != clauses or has(tokens, Role.AGE):
        return None
    span, own = ranges[0], {measure.term for measure in measures}
    mentioned = {token.value.meaning(Kind.MEASUREMENT) for token in tokens if token.role is Role.TERM} - {None}
    sides = {(measure.range.low is None, measure.range.high is None) for measure in measures}
    is_a_band = bool(described and span.low and span.high) and not isinstance(tree, Not) and len(own) == 1
    if not mentioned <= own or not (is_a_band or sides == {(span.low is None, span.high is None)}):
        return None
    whom = described or [
        t for t in without(tokens, Role.RANGE, Role.IF, Role.FOR) if t.role is not Role.TERM or t.value.term not in own
    ]
    requirement = tree.parts[1] if isinstance(tree, IfThen) else tree
    changed = rewritten(requirement, lambda one: replace(one, range=span) if isinstance(one, Measure) else one)
    return all_of([read_group(whom) or Unknown(text_of(tokens)), changed])
