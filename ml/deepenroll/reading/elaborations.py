"""Join a name to what elaborates it: the values that define it, its examples, or words that are not understood."""

import re
from dataclasses import replace

from ml.deepenroll.clauses import (
    Age,
    Ask,
    Clause,
    Defining,
    Finding,
    Healthy,
    IsSex,
    Measure,
    Node,
    Qualified,
    Result,
    Tense,
    Unknown,
    Window,
    all_of,
    ambiguous,
    any_of,
    clauses_in,
    findings_in,
    rewritten,
)
from ml.deepenroll.reading.grouping import tokens_of
from ml.deepenroll.reading.members import JOINERS
from ml.deepenroll.reading.phrases import OTHER
from ml.deepenroll.reading.tokens import Role, has, position_of, text_of, without
from ml.deepenroll.rules import is_a_study, is_defined_by_a_value, rules, says
from ml.language.terminology import allergy_to, terminology
from ml.records import Kind

SAYS_NOTHING = (
    Role.PERSON,
    Role.LABEL,
    Role.FOLLOWING,
    Role.COUNT,
    Role.WITH,
    Role.FOR,
    Role.COLON,
    Role.DEFINED,
    Role.EXAMPLES,
    Role.STOP,
    Role.TO,
    Role.TIMES,
    *JOINERS,
)
# A threshold spells these out: "severe (below 30)".
DESCRIBES_A_VALUE = (
    *SAYS_NOTHING,
    Role.NORMAL,
    Role.ABNORMAL,
    Role.DEGREE,
    Role.NOW,
    Role.EVER,
    Role.BEGAN,
    Role.WINDOW,
)
# In "drugs that may thin the blood, such as aspirin", aspirin need not be shown to do so.
_REASON = re.compile(r"\b(?:may|might|could|would|can|known|likely|drugs?|medications?)\b", re.I)
_PLACE = re.compile(r"\b(?:area|site|region)\b", re.I)


def qualify(node: Node, words: str) -> Node:
    """Mark every clause as depending on words that were not understood."""

    def change(clause: Clause) -> Node:
        if isinstance(clause, Finding):
            return replace(clause, qualifiers=tuple(dict.fromkeys((*clause.qualifiers, words))))
        return Qualified((clause,), words) if isinstance(clause, Measure | Result | Age | IsSex) else clause

    return rewritten(node, change) if words else node


def has_values(node: Node) -> bool:
    return any(
        isinstance(one, Measure | Age) or (isinstance(one, Unknown) and one.needs_value) for one in clauses_in(node)
    )


def inheriting(node: Node, tense: Tense, window: Window | None, *, allergy: bool = False, family: bool = False) -> Node:
    """Give each clause the time and the sense of its lead-in, where it has none of its own."""

    def change(clause: Clause) -> Node:
        if isinstance(clause, Measure | Result) and window and not window.least_days:
            return replace(clause, window=clause.window or window)
        if not isinstance(clause, Finding):
            return clause
        is_allergen = allergy and (clause.term.kind is Kind.MEDICATION or not clause.term.known)
        term = allergy_to(clause.term) if is_allergen else clause.term
        timed = replace(clause, tense=clause.tense or tense, window=clause.window or window)
        return replace(timed, term=term, family=clause.family or family)

    return rewritten(node, change)


def elaborated(head: Node, body: Node, *, examples: bool) -> Node:
    """`examples` says that the body follows "such as"; else it follows a bracket, a colon or "defined as"."""
    if has_values(body) and not any(isinstance(one, Finding) and one.term.known for one in clauses_in(body)):
        return defined(head, body)
    last = clauses_in(head)[-1]
    if isinstance(last, Ask | Healthy):
        return head
    if isinstance(last, IsSex | Age):
        return all_of([head, body])
    if isinstance(last, Finding):
        return rewritten(head, lambda clause: _with_instances(last, body, examples) if clause is last else clause)
    if isinstance(last, Unknown) and not last.needs_value:
        return any_of([head, under_a_heading(body, last.text)])
    return ambiguous(head, all_of([head, body]))


def under_a_heading(body: Node, heading: str) -> Node:
    """The examples of a "serious illness" must be serious, and those of "risk factors" need be nothing."""
    tokens = without(tokens_of(heading), *SAYS_NOTHING, Role.TREATMENT, Role.BEGAN)
    words = without(tokens, Role.EVER, Role.NOW, Role.WINDOW)
    window = next((token.value for token in tokens if token.role is Role.WINDOW), None)
    tense = Tense.EVER if has(tokens, Role.EVER) else Tense.NOW if has(tokens, Role.NOW) else Tense.PLAIN
    if has(tokens, Role.ALLERGY):
        return inheriting(qualify(body, text_of(without(words, Role.ALLERGY))), tense, window, allergy=True)
    if "contraindicat" in heading.lower():
        # An illness among its examples is a contraindication, but a drug is what may be contraindicated.
        is_illness = all(one.term.kind is not Kind.MEDICATION and not is_a_study(one.term) for one in findings_in(body))
        words = [] if is_illness else words
    elif _REASON.search(heading):
        described = position_of(words, Role.DESCRIBING)
        words = words[:described] if not has(words, Role.OPINION) else words
    return inheriting(qualify(body, text_of(words)), tense, window)


def defined(head: Node, values: Node) -> Node:
    """ "Anaemia (haemoglobin < 10)" needs only the value; "type 2 diabetes (HbA1c > 7)" needs both."""
    clauses = clauses_in(head)
    if isinstance(clauses[-1], Finding):
        values = inheriting(values, Tense.PLAIN, clauses[-1].window)
    left_over = [_beyond_a_label(clause) for clause in clauses]
    if None not in left_over:
        names = [Finding(one.term) if isinstance(one, Finding) else one for one in clauses]
        return Defining((qualify(values, " ".join(filter(None, left_over))), any_of(names)))

    def bare(clause: Clause) -> Node:
        if isinstance(clause, Finding):
            return replace(clause, qualifiers=tuple(filter(None, map(_unexplained, clause.qualifiers))))
        return clause

    return all_of([rewritten(head, bare), values])


def _unexplained(words: str) -> str:
    return text_of(without(tokens_of(words), *DESCRIBES_A_VALUE))


def _beyond_a_label(clause: Clause) -> str | None:
    """What a clause says that the values after it do not, or None if it must hold in its own right."""
    if isinstance(clause, Unknown) and not clause.needs_value:
        return text_of(without(tokens_of(clause.text), *DESCRIBES_A_VALUE, Role.TERM))
    if isinstance(clause, Measure) and all(limit.scale and limit.value == 1 for limit in clause.range.limits):
        return ""  # "Normal creatinine, defined as below 1.5".
    if isinstance(clause, Finding) and (not clause.term.known or is_defined_by_a_value(clause.term)):
        return _unexplained(" ".join([*([] if clause.term.known else [clause.term.name]), *clause.qualifiers]))
    return None


def _with_instances(general: Finding, body: Node, examples: bool) -> Node:
    term = general.term
    body = inheriting(body, general.tense, general.window, allergy=term.kind is Kind.ALLERGY, family=general.family)
    instances = findings_in(body)
    is_narrowed = has_values(body) or any(one.qualifiers or one.window != general.window for one in instances)

    def change(clause: Clause) -> Node:
        if not isinstance(clause, Finding):
            return clause
        if term.known and clause.term.known and term.kind is not clause.term.kind:
            return qualify(clause, term.name)  # "Hypertension (on diuretics)".
        are_examples = examples or says("general_nouns", term.name.rpartition(" ")[2])
        if (
            not term.known
            and clause.term.kind is not Kind.MEDICATION
            and (not are_examples or _PLACE.search(term.name))
        ):
            return qualify(clause, term.name)
        is_wider = (
            clause.term.broad or clause.term.id in rules("clinical")["often_of_a_site"] or says("always_other", term.id)
        )
        if is_wider and not terminology().is_a(clause.term, term):
            return qualify(clause, term.name)  # "Urinary disease, such as cancer".
        if term != clause.term and term.known and terminology().is_a(term, clause.term):
            return qualify(clause, term.name)  # "Coronary intervention (such as angioplasty)" is no leg's.
        # "Significant" is spelled out by an example with a time of its own, such as "stroke within 6 months".
        is_spelled_out = clause.window != general.window
        is_spelled_out |= any(has(tokens_of(words)[:1], Role.DEGREE) for words in clause.qualifiers)
        inherited = [
            words
            for words in general.qualifiers
            if words != OTHER and (not is_spelled_out or has(tokens_of(words), Role.WORD))
        ]
        return replace(clause, qualifiers=tuple(dict.fromkeys((*inherited, *clause.qualifiers))))

    body = rewritten(body, change)
    if not examples and term.known:
        # "Cancer (breast or colon)" may be a restriction or an illustration.
        if term.broad or all(not one.term.known or terminology().is_a(one.term, term) for one in instances):
            return ambiguous(any_of([general, body]), body)
        if term.kind is not Kind.MEDICATION:
            return ambiguous(any_of([general, body]), all_of([general, body]))
    has_lost_its_window = not general.window and any(one.window for one in instances)
    is_a_heading = has_lost_its_window or (is_narrowed and term.broad and term.kind is Kind.CONDITION)
    return any_of([qualify(general, "as in the examples") if is_a_heading else general, body])
