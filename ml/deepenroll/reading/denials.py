"""Among the exclusions, "no asthma" is as often a requirement as a reason. The rest of the trial may say which."""

import re

from ml.deepenroll.clauses import AllOf, Ambiguous, AnyOf, Finding, Measure, Node, Not, any_of, negated
from ml.deepenroll.reading.caution import doubted
from ml.deepenroll.reading.grouping import tokens_of
from ml.deepenroll.reading.tokens import Role, Tokens, has, plain_text, text_of, without
from ml.deepenroll.rules import are_related, is_listed
from ml.deepenroll.walks import clauses_in, findings_in
from ml.language.terminology import Term
from ml.records import Kind

_DENIAL = re.compile(r"^[ \t\d.*-]{0,20}(no .{1,80})", re.M)
_MANY_DENIALS = 3


def barely_denied(tokens: Tokens, claim: Node) -> Node | None:
    """What "no asthma" and "not pregnant, not nursing" deny."""
    opening = text_of(without(tokens, Role.PERSON, Role.WITH)[:1]).lower()
    kinds = {one.term.kind for one in clauses_in(claim) if isinstance(one, Finding | Measure)}
    if not (opening == "no" and kinds) and not (opening in ("not", "non") and kinds == {Kind.CONDITION}):
        return None
    claim = claim.parts[0] if isinstance(claim, Ambiguous) else claim
    parts = claim.parts if isinstance(claim, AllOf | AnyOf) else (claim,)
    return any_of(map(negated, parts)) if all(isinstance(part, Not) for part in parts) else None


def excludes_with_no(eligibility: str) -> bool:
    """Whether the sponsor words exclusions as requirements: "No gout", "No steroids". "No consent" is a reason."""
    denials = _DENIAL.findall(eligibility.lower().partition("exclusion")[2])
    return sum(not has(tokens_of(plain_text(words)), Role.ASK) for words in denials) >= _MANY_DENIALS


def whichever_is_meant(tree: Node, studied: tuple[Term, ...], *, is_a_habit: bool, takes_patients: bool) -> Node:
    """ "No asthma" needs asthma in a trial of asthma, and rules it out in one of gout.

    "No severe asthma" is as likely either way, and so is "no asthma" in a trial that may be of its prevention.
    """
    if not isinstance(tree, Ambiguous) or tree.parts[1] != Not(tree.parts[:1]):
        return tree
    if is_a_habit:
        return doubted(tree.parts[1])
    named = [finding.term for finding in findings_in(tree)]
    if not studied or not named or any(term.kind is not Kind.CONDITION or not term.known for term in named):
        return tree
    if all(term in studied and not is_listed(term, "stand_alone") for term in named):
        is_bare = all(isinstance(one, Finding) and not (one.qualifiers or one.window) for one in clauses_in(tree))
        return tree.parts[0] if is_bare and takes_patients else tree
    return tree if any(are_related([term, other]) for term in named for other in studied) else doubted(tree.parts[1])
