"""Join a name to what elaborates it: the values that define it, its examples, or words that are not understood."""

import re
from dataclasses import replace

from ml.deepenroll.bounds import Limit, Tense, Window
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
    Unknown,
    all_of,
    ambiguous,
    any_of,
)
from ml.deepenroll.reading.caution import doubted
from ml.deepenroll.reading.grammar.limits import range_of
from ml.deepenroll.reading.grouping import tokens_of
from ml.deepenroll.reading.members import JOINERS
from ml.deepenroll.reading.phrases import OTHER
from ml.deepenroll.reading.tokens import Role, Tokens, has, position_of, text_of, without
from ml.deepenroll.rules import is_a_study, is_defined_by_a_value, is_listed, rules, says
from ml.deepenroll.walks import clauses_in, findings_in, rewritten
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
_DESCRIBES_A_VALUE = (
    *SAYS_NOTHING,
    Role.NORMAL,
    Role.ABNORMAL,
    Role.DEGREE,
    Role.NOW,
    Role.EVER,
    Role.BEGAN,
    Role.WINDOW,
)
_RESTRICTS = (Role.RELATION, Role.FOR, Role.RANGE, Role.BEFORE, Role.SINCE, Role.NOT, Role.OTHER_PERSON, Role.OPINION)
# In "drugs that may thin the blood, such as aspirin", aspirin need not be shown to do so.
_REASON = re.compile(r"\b(?:may|might|could|would|can|known|likely|drugs?|medications?)\b", re.I)
_LISTS_ITS_CAUSES = re.compile(r"contraindicat|\brisk (?:of|for)\b", re.I)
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


def elaborated(head: Node, body: Node, *, examples: bool, against: bool) -> Node:
    """`examples` says that the body follows "such as"; else it follows a bracket, a colon or "defined as"."""
    if has_values(body) and not any(isinstance(one, Finding) and one.term.known for one in clauses_in(body)):
        return defined(head, body)
    last = clauses_in(head)[-1]
    if isinstance(last, Ask | Healthy):
        return head
    if isinstance(last, IsSex | Age):
        return all_of([head, body])
    if isinstance(last, Finding) and not last.term.known and has(tokens_of(last.term.name), Role.RELATION):
        return any_of([head, under_a_heading(body, last.term.name)])
    if isinstance(last, Finding):
        return rewritten(
            head, lambda clause: _with_instances(last, body, examples, against) if clause is last else clause
        )
    if isinstance(last, Unknown) and not last.needs_value:
        return any_of([head, under_a_heading(body, last.text)])
    return ambiguous(head, all_of([head, body]))


def under_a_heading(body: Node, heading: str) -> Node:
    """The examples of a "serious illness" must be serious, and those of "risk factors" need be nothing."""
    tokens = without(tokens_of(heading), *SAYS_NOTHING, Role.TREATMENT, Role.BEGAN)
    words = without(tokens, Role.EVER, Role.NOW, Role.WINDOW)
    if has(words[:1], Role.RANGE) and not has(words[1:], Role.RANGE) and words[0].value[0] == range_of(">=", Limit(1)):
        words = words[1:]  # "One or more symptoms".
    window = next((token.value for token in tokens if token.role is Role.WINDOW), None)
    tense = Tense.EVER if has(tokens, Role.EVER) else Tense.NOW if has(tokens, Role.NOW) else Tense.PLAIN
    if has(tokens, Role.ALLERGY):
        return inheriting(qualify(body, text_of(without(words, Role.ALLERGY))), tense, window, allergy=True)
    if _LISTS_ITS_CAUSES.search(heading):
        # An illness among its examples is a contraindication, but a drug is what may be contraindicated.
        def change(clause: Clause) -> Node:
            is_its_object = isinstance(clause, Finding) and (
                clause.term.kind is Kind.MEDICATION or is_a_study(clause.term)
            )
            return (
                qualify(clause, text_of(words))
                if is_its_object and "contraindicat" in heading.lower()
                else doubted(clause)
            )

        return inheriting(rewritten(body, change), tense, window)
    if _REASON.search(heading):
        described = position_of(words, Role.DESCRIBING)
        if described is not None and not has(words, Role.OPINION):
            words, body = words[:described], rewritten(body, _doubted_if_an_illness)
    return headed(inheriting(body, tense, window), words)


def _doubted_if_an_illness(clause: Clause) -> Node:
    """Aspirin always "may thin the blood", but not all heart failure "would make the trial unsafe"."""
    return doubted(clause) if isinstance(clause, Finding) and clause.term.kind is Kind.CONDITION else clause


def headed(body: Node, words: Tokens) -> Node:
    """What is listed under a heading must have its degree, and is presumed to fit the rest of it."""
    own = words[: next((at for at, token in enumerate(words) if re.match("that|which", token.text)), len(words))]
    if has(own, *_RESTRICTS) or has(words, Role.NOT):
        return qualify(body, text_of(words))
    degrees = [token for token in own if token.role in (Role.DEGREE, Role.RECENT)]
    rest = text_of(without(words, Role.DEGREE, Role.RECENT, *SAYS_NOTHING))

    def change(clause: Clause) -> Node:
        # A stroke within the heading's window is as "severe" or "unstable" as it means.
        is_spelled_out = isinstance(clause, Finding) and clause.window and is_listed(clause.term, "events")
        fitted = clause if not rest else doubted(clause) if isinstance(clause, Finding) else qualify(clause, rest)
        return fitted if is_spelled_out else qualify(fitted, text_of(degrees))

    return rewritten(body, change)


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
    return text_of(beyond_values(tokens_of(words)))


def beyond_values(words: Tokens) -> Tokens:
    """What is left to say once a threshold has spelled out words such as "severe dysfunction"."""
    return [word for word in without(words, *_DESCRIBES_A_VALUE) if not says("spelled_out_by_a_value", word.text)]


def _beyond_a_label(clause: Clause) -> str | None:
    """What a clause says that the values after it do not, or None if it must hold in its own right."""
    if isinstance(clause, Unknown) and not clause.needs_value:
        return text_of(without(beyond_values(tokens_of(clause.text)), Role.TERM))
    if isinstance(clause, Measure) and all(limit.scale and limit.value == 1 for limit in clause.range.limits):
        return ""  # "Normal creatinine, defined as below 1.5".
    if isinstance(clause, Finding) and (not clause.term.known or is_defined_by_a_value(clause.term)):
        return _unexplained(" ".join([*([] if clause.term.known else [clause.term.name]), *clause.qualifiers]))
    return None


def _with_instances(general: Finding, body: Node, examples: bool, against: bool) -> Node:
    term = general.term
    body = inheriting(body, general.tense, general.window, allergy=term.kind is Kind.ALLERGY, family=general.family)
    instances = findings_in(body)
    is_narrowed = has_values(body) or any(one.qualifiers or one.window != general.window for one in instances)
    body = rewritten(
        body, lambda one: _instance(general, one, examples or len(instances) > 1) if isinstance(one, Finding) else one
    )
    only_so = doubted(general) if against else qualify(general, "as in the examples")
    if not examples and term.known:
        # "Cancer (breast or colon)" may be a restriction or an illustration.
        if term.broad or all(not one.term.known or terminology().is_a(one.term, term) for one in instances):
            return any_of([only_so, body])
        if not has_values(body) or is_defined_by_a_value(term):
            return any_of([general if term.kind is Kind.MEDICATION else doubted(general), doubted(body)])
        if term.kind is not Kind.MEDICATION:
            return ambiguous(any_of([general, body]), all_of([general, body]))
    if not general.window and any(one.window for one in instances):
        return any_of([qualify(general, "as in the examples"), body])
    return any_of([only_so if is_narrowed and term.broad and term.kind is Kind.CONDITION else general, body])


def _instance(general: Finding, instance: Finding, examples: bool) -> Node:
    term, own, terms = general.term, instance.term, terminology()
    is_a_case = terms.is_a(own, term)
    needs_a_site = (own.id in rules("clinical")["often_of_a_site"] and term.kind is not Kind.MEDICATION) or says(
        "always_other", term.id
    )
    is_of_another_kind = term.known and own.known and term.kind is not own.kind
    if (needs_a_site and not is_a_case) or (is_of_another_kind and not examples) or _PLACE.search(term.name):
        return qualify(instance, term.name)  # "Urinary disease, such as cancer", "hypertension (on diuretics)".
    if term != own and term.known and terms.is_a(term, own):
        return qualify(instance, term.name)  # "Coronary intervention (such as angioplasty)" is no leg's.
    are_examples = examples or own.kind is Kind.MEDICATION or says("general_nouns", term.name.rpartition(" ")[2])
    is_loose = is_of_another_kind or (own.broad and not is_a_case) or not (term.known or are_examples)
    # "Significant" is spelled out by an example with a time or a degree of its own, such as "stroke within 6 months".
    is_spelled_out = instance.window != general.window
    is_spelled_out |= any(has(tokens_of(words)[:1], Role.DEGREE) for words in instance.qualifiers)
    node = doubted(instance) if is_loose or general.is_doubted else instance
    for words in general.qualifiers:
        if words != OTHER:
            node = headed(node, without(tokens_of(words), *[Role.DEGREE] * is_spelled_out))
    return node
