"""A trial's own subject is no reason to exclude: in a breast cancer trial, "no other cancer" is about the others."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ml.deepenroll.clauses import Clause, Finding, Healthy, Node, Unknown, Unless
from ml.deepenroll.reading.denials import excludes_with_no, whichever_is_meant
from ml.deepenroll.reading.elaborations import qualify
from ml.deepenroll.reading.inversions import doubting_inversions
from ml.deepenroll.reading.phrases import OTHER
from ml.deepenroll.rules import is_listed, rules
from ml.deepenroll.trial import Trial
from ml.deepenroll.walks import rewritten, with_findings
from ml.language.terminology import Term, terminology
from ml.records import Kind

_BESIDES = (OTHER, "second", "second primary", "additional")


@dataclass(frozen=True)
class Subject:
    """`terms` are the conditions that the trial is named for, and whatever its criteria need a patient to have."""

    terms: tuple[Term, ...]
    takes_patients: bool
    excludes_with_no: bool


def subject_of(trial: Trial, trees: Iterable[Node]) -> Subject:
    named = (mention.term for text in (trial.title, *trial.conditions) for mention in terminology().mentions(text))
    needed: list[Term] = []

    def note(finding: Finding, wanted: bool) -> Node:
        needed.extend([finding.term] * wanted)
        return finding

    for tree in trees:
        with_findings(tree, note)
    terms = dict.fromkeys(
        [term for term in named if term.kind is Kind.CONDITION] + [one for one in needed if one.known]
    )
    needs_an_illness = any(map(_is_an_illness, needed))
    allows_one = re.search(rules("clinical")["allows_stable_illness"], trial.eligibility)
    return Subject(tuple(terms), needs_an_illness or bool(allows_one), excludes_with_no(trial.eligibility))


def _is_an_illness(term: Term) -> bool:
    """Pregnancy and menopause are not."""
    is_a_state = term.sex and (is_listed(term, "stand_alone") or is_listed(term, "seldom_recorded"))
    return term.kind is Kind.CONDITION and not is_a_state


def apart_from(subject: Subject, tree: Node) -> Node:
    studied = subject.terms
    tree = whichever_is_meant(tree, studied, is_a_habit=subject.excludes_with_no, takes_patients=subject.takes_patients)

    def change(finding: Finding, wanted: bool) -> Node:
        general = finding.term
        if wanted or finding.family or not general.known:
            return finding
        own = [
            term
            for term in studied
            if term != general and terminology().is_a(term, general) and term.kind is general.kind
        ]
        if not own:
            return qualify(finding, "besides the one studied") if general.broad and general in studied else finding
        companions = [terminology()[name] for name in rules("clinical")["comes_with"].get(general.id, ())]
        excepting = tuple(dict.fromkeys((*finding.excepting, *own, *companions)))
        return replace(
            finding, excepting=excepting, qualifiers=tuple(w for w in finding.qualifiers if w.lower() not in _BESIDES)
        )

    def spare(clause: Clause) -> Node:
        if not isinstance(clause, Healthy):
            return clause
        # The healthy may then be a second group, and the first need not be.
        return (
            Unless((Healthy(studied), Unknown("the trial also takes patients")))
            if subject.takes_patients
            else Healthy(studied)
        )

    return doubting_inversions(studied, rewritten(with_findings(tree, change), spare))
