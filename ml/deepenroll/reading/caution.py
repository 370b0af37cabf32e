"""A second look at a sentence: a finding fails nobody outright if words that were not understood may be about it.

`reach` hands words from one member of a list to the next, and can only hand on what it has recognised. This looks at
what was left over anywhere in the sentence.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from ml.deepenroll.bounds import Tense
from ml.deepenroll.clauses import Clause, Finding, Node, Unknown
from ml.deepenroll.qualifiers import qualifier_named
from ml.deepenroll.reading.grouping import tokens_of
from ml.deepenroll.reading.modifiers import refined
from ml.deepenroll.reading.phrases import borrows_a_word
from ml.deepenroll.reading.tokens import Role, Tokens, has, text_of, without
from ml.deepenroll.rules import is_a_study, is_listed, needs_a_site, rules, says
from ml.deepenroll.walks import clauses_in, findings_in, rewritten, with_findings
from ml.language.terminology import Term, terminology
from ml.records import Kind

_MOST_UNREAD_WORDS = 7
_TREATMENTS = (Kind.MEDICATION, Kind.PROCEDURE)
_PLACE = re.compile(r"\b(?:of|in|at|on|outside|involving)\b", re.I)
_AN_ADJECTIVE = re.compile(r"[a-z]+(?:ic|ive|ous)", re.I)
_UNDER_A_DAY = re.compile(r"\b(?:1?\d|two|four|six|eight|twelve) ?(?:hours?|hrs?)\b", re.I)
_DASHED_ITEM = re.compile(r" - [a-z]{2}")
A_TRACING = re.compile(r"\b(?:E[CK]G|electrocardiogram)\b", re.I)


def guarded(claim: Node, tokens: Tokens, *, against: bool) -> Node:
    """`claim` is what the tokens were read into, and `against` is true where it rules patients out."""
    if has(tokens, Role.ITEMS, Role.SEMICOLON) or not findings_in(claim):  # Each item has had a look of its own.
        return claim
    sentence = _Sentence(claim, tokens)

    def change(finding: Finding, wanted: bool) -> Node:
        return doubted(finding) if not wanted and finding.term.known and sentence.may_narrow(finding) else finding

    return with_findings(claim, change, wanted=not against)


def doubted(node: Node) -> Node:
    return rewritten(node, lambda clause: replace(clause, is_doubted=True) if isinstance(clause, Finding) else clause)


class _Sentence:
    def __init__(self, claim: Node, tokens: Tokens) -> None:
        self._tokens = tokens
        self._clauses = list(dict.fromkeys(clauses_in(claim)))
        self._unread = {clause: _unread(clause) for clause in self._clauses}
        if self._clauses[1:] and _is_a_catch_all(self._clauses[-1]):
            self._unread[self._clauses[-1]] = []
        self._named = set(_named_in(tokens))

    def may_narrow(self, finding: Finding) -> bool:
        if finding not in self._unread or is_listed(finding.term, "stand_alone"):
            return False
        at = self._clauses.index(finding)
        before, after = self._clauses[:at], self._clauses[at + 1 :]
        if any(self._reaches_back(finding, later, is_next=later is after[0]) for later in after):
            return True
        return not self._unread[finding] and (
            self._is_too_hard()
            or self._needs_more_than_a_diagnosis(finding)
            or self._is_unbounded(finding)
            or bool(finding.window and _UNDER_A_DAY.search(text_of(self._tokens)))  # Records are dated by the day.
            or self._has_lost_its_degree(finding)
            or self._is_a_fragment(finding)
            or self._is_in_a_description(finding, before)
            or self._may_borrow(finding, before)
        )

    def _has_borrowed(self, finding: Finding) -> bool:
        """As "heart disease" has in "cardiac or pulmonary anomalies"."""
        return finding.term.known and finding.term.kind is not Kind.ALLERGY and finding.term not in self._named

    def _is_too_hard(self) -> bool:
        if len(_DASHED_ITEM.findall(text_of(self._tokens))) > 1:
            return True  # A list that has lost its line breaks.
        return len({token.text for runs in self._unread.values() for run in runs for token in run}) > _MOST_UNREAD_WORDS

    def _needs_more_than_a_diagnosis(self, finding: Finding) -> bool:
        """A lasting illness on record may give no symptoms, and may not show on today's ECG."""
        if finding.tense is Tense.EVER or not (finding.term.broad or is_listed(finding.term, "lifelong")):
            return False
        is_to_be_seen = bool(A_TRACING.search(text_of(self._tokens[-2:])))
        return is_to_be_seen or any(says("symptoms", words) for words in finding.qualifiers)

    def _is_unbounded(self, finding: Finding) -> bool:
        """ "No prior surgery" is about the illness studied, and not about an appendix."""
        is_bare = not (finding.window or finding.qualifiers) and finding.tense is not Tense.NOW
        return is_bare and finding.term.id in rules("clinical")["seldom_meant_whole"]

    def _has_lost_its_degree(self, finding: Finding) -> bool:
        """A list of organs' diseases is seldom meant to be "significant" only in part."""
        is_an_organ = says("general_nouns", _noun(finding.term)) and not _is_significant(finding)
        return is_an_organ and not finding.grade and any(map(_is_significant, self._clauses))

    def _is_a_fragment(self, finding: Finding) -> bool:
        """A thing that is named twice, once in full and once narrowed, shows a cut in the wrong place."""
        twins = (one for one in self._clauses if isinstance(one, Finding) and one.term == finding.term)
        is_cut = any(self._unread[twin] and not _starts_afresh(finding, twin) for twin in twins)
        return is_cut and not has(self._tokens, Role.EXAMPLES)

    def _is_in_a_description(self, finding: Finding, before: list[Clause]) -> bool:
        """As the last member is in "illness that prevents exercise, scanning or surgery"."""
        described = (run for one in before if not _starts_afresh(finding, one) for run in self._unread[one])
        is_open = not has(self._tokens, Role.EXAMPLES)
        return finding.term.kind is Kind.PROCEDURE and is_open and any(has(run, Role.DESCRIBING) for run in described)

    def _reaches_back(self, finding: Finding, later: Clause, *, is_next: bool) -> bool:
        """As the last words do in "surgery or drugs for gout" and "aspirin or ibuprofen, more than twice a week"."""
        if _starts_afresh(finding, later):
            return False
        own, is_a_treatment = " ".join(finding.qualifiers), finding.term.kind in _TREATMENTS
        takes_an_amount = isinstance(later, Unknown) and (is_a_treatment or is_next)
        is_a_heading = finding.term.broad and is_next and isinstance(later, Finding) and needs_a_site(later.term)
        takes_a_site = needs_a_site(finding.term) or is_a_heading
        has_lent_its_noun = is_next and self._has_borrowed(finding) and not own
        return any(
            has(run, Role.DESCRIBING)
            or has_lent_its_noun
            or (takes_an_amount and has(run, Role.RANGE))
            or (is_a_treatment and has(run, Role.FOR))
            or (takes_a_site and bool(_PLACE.search(f"{run[0].lead} {text_of(run)}")))
            for run in self._unread[later]
            if text_of(run) not in own
        )

    def _may_borrow(self, finding: Finding, before: list[Clause]) -> bool:
        """As the last does in "prostatic swelling, hyperplasia or tumour" and "low-trauma hip or wrist fracture"."""
        for earlier in reversed(before):
            if not isinstance(earlier, Finding):
                return bool(self._unread[earlier]) and needs_a_site(finding.term) and finding.term.id != "cancer"
            if (
                earlier is before[-1]
                and not _starts_afresh(finding, earlier)
                and _noun(finding.term) == _noun(earlier.term)
            ):
                is_a_subtype = earlier.term != finding.term and terminology().is_a(earlier.term, finding.term)
                if self._unread[earlier] or (is_a_subtype and self._has_borrowed(earlier)):
                    return True
            if (
                self._unread[earlier]
                or is_a_study(earlier.term)
                or (not earlier.term.known and " " in earlier.term.name)
            ):
                return needs_a_site(finding.term)
            if earlier.term.known and not needs_a_site(earlier.term):
                return False
        return False


def _named_in(tokens: Tokens) -> Iterator[Term]:
    for token in tokens:
        if token.role is Role.GROUP:
            yield from _named_in(token.value)
        elif token.role is Role.TERM and not borrows_a_word(token) and not _AN_ADJECTIVE.fullmatch(token.text):
            yield from (token.value.term, *token.value.others)


def _unread(clause: Clause) -> list[Tokens]:
    """Words in brackets are left out, since they are about what they follow and nothing else."""
    if isinstance(clause, Finding):
        runs = [words for finding in findings_in(refined(clause)) for words in finding.unread]
    else:
        runs = [clause.text] if isinstance(clause, Unknown) and not clause.needs_value else []
    return [tokens for words in runs if (tokens := without(tokens_of(words), Role.GROUP, Role.COMMA))]


def _is_a_catch_all(clause: Clause) -> bool:
    """ "Gout, or another condition that limits walking" rules out gout as it is."""
    tokens = without(tokens_of(clause.text), Role.DEGREE) if isinstance(clause, Unknown) else []
    return has(tokens[:1], Role.LABEL, Role.TREATMENT) and not has(tokens, Role.RANGE)


def _is_significant(clause: Clause) -> bool:
    if not isinstance(clause, Finding) or not says("general_nouns", _noun(clause.term)):
        return False
    return any(named and named.name == "significant" for named in map(qualifier_named, clause.qualifiers))


def _starts_afresh(finding: Finding, other: Clause) -> bool:
    return isinstance(other, Finding) and (other.tense, other.window) != (finding.tense, finding.window)


def _noun(term: Term) -> str:
    return term.name.rpartition(" ")[2]
