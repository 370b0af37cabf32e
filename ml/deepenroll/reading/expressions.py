"""What a run of tokens claims about a patient: its groups, alternatives, negations and examples."""

import re
from dataclasses import replace
from functools import partial

from ml.deepenroll.clauses import Ask, Node, Unknown, all_of, ambiguous, any_of, negated
from ml.deepenroll.reading.accompanying import read_with
from ml.deepenroll.reading.asides import read_aside
from ml.deepenroll.reading.effort import counted
from ml.deepenroll.reading.findings import clear_for
from ml.deepenroll.reading.lead_ins import read_lead_in
from ml.deepenroll.reading.lists import read_list
from ml.deepenroll.reading.members import JOINERS
from ml.deepenroll.reading.phrases import SEXES
from ml.deepenroll.reading.runs import VALUES, Reader, is_checkable, trimmed
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, position_of, text_of, without
from ml.deepenroll.reading.unlisted import names_something
from ml.deepenroll.rules import says
from ml.deepenroll.walks import with_findings
from ml.records import Kind

_UNINFORMATIVE = (Role.WORD, Role.LABEL, Role.NUMBER, Role.TO, Role.FOR, Role.WITH, Role.BETWEEN, *JOINERS)
_MOST_UNTAGGED_WORDS = 2


class Expressions:
    """Each reader takes the tokens apart at one kind of word, or returns None if there is none.

    `against` is true where the claim rules patients out.
    """

    def __init__(self, read_item: Reader) -> None:
        """`read_item` reads one item of a nested list, as a whole sentence."""
        self._read_item = read_item

    @counted
    def read(self, tokens: Tokens, *, against: bool) -> Node | None:
        """None if the tokens say nothing."""
        if not (tokens := trimmed(tokens)):
            return None
        if len(tokens) > _MOST_UNTAGGED_WORDS and not without(tokens, *_UNINFORMATIVE) and not names_something(tokens):
            return Unknown(text_of(tokens))
        for reader in (
            self._either_history,
            partial(read_lead_in, self._or_unknown, self._read_item),
            self._groups,
            self._alternatives,
            self._opposites,
            self._negation,
            self._examples,
            partial(read_with, self._or_unknown),
        ):
            if node := reader(tokens, against):
                return node
        return read_list(tokens, partial(read_aside, self._or_unknown, against=against), against=against)

    def _or_unknown(self, tokens: Tokens, against: bool) -> Node:
        return self.read(tokens, against=against) or Unknown(text_of(tokens))

    def _either_history(self, tokens: Tokens, against: bool) -> Node | None:
        at = position_of(tokens, Role.OWN_OR_FAMILY)
        if at is None or has(tokens[:at], Role.NOT):
            return None
        rest = [replace(t, role=Role.FAMILY) if t.role is Role.OWN_OR_FAMILY else t for t in tokens[at + 1 :]]
        readings = ([*tokens[:at], replace(tokens[at], role=role), *rest] for role in (Role.EVER, Role.FAMILY))
        return any_of(self._or_unknown(reading, against) for reading in readings)

    def _groups(self, tokens: Tokens, against: bool) -> Node | None:
        """ "Patients with gout, and those on dialysis" are two groups, either of which is meant."""
        for at in range(1, len(tokens) - 2):
            left, right = tokens[:at], tokens[at + 1 :]
            is_said_again = (
                (against or has(left, Role.HEALTHY)) and has(right[:1], *SEXES) and has(left[-2:], right[0].role)
            )
            is_a_group = has(right[:1], Role.PERSON) or is_said_again  # "Pregnant women or women who ...".
            if tokens[at].role not in JOINERS or not is_a_group or has(tokens[:1], Role.NOT):
                continue
            is_shared = (
                has(right[-1:], Role.WINDOW) or has(left, Role.EXAMPLES) or not has(left, Role.TERM, Role.DESCRIBING)
            )
            are_ill = against or (_names_an_illness(left) and _names_an_illness(right))
            are_well = has(left, Role.HEALTHY) and not has(left, Role.TERM) and has(right[1:2], Role.WITH)
            if are_well or (are_ill and not is_shared):
                return any_of(self._or_unknown(side, against) for side in (left, right))
        return None

    def _alternatives(self, tokens: Tokens, against: bool) -> Node | None:
        """An "OR" in capitals or after a lone comma binds last: "BMI over 30, or over 27 with gout or asthma"."""
        commas = sum(token.role is Role.COMMA for token in tokens)
        for at, token in enumerate(tokens):
            is_marked = token.text == "OR" or (commas == 1 and has(tokens[at - 1 : at], Role.COMMA))
            left, right = tokens[:at], tokens[at + 1 :]
            if token.role is not Role.OR or not is_marked or has(tokens[:1], Role.NOT) or has(right[-1:], Role.WINDOW):
                continue
            are_whole = has(left, Role.RANGE, Role.WINDOW, Role.AND) and has(right, Role.WITH, Role.AND)
            if (
                are_whole
                and not has(left, Role.WITH)
                and has(right[: position_of(right, Role.WITH, Role.AND)], Role.TERM, Role.AGE)
            ):
                return any_of(self._or_unknown(side, against) for side in (left, right))
        return None

    def _opposites(self, tokens: Tokens, against: bool) -> Node | None:
        """Split where a negation begins or ends: "stable angina and no stents", "not pregnant and aged over 18"."""
        for at, token in enumerate(tokens[:-1]):
            if token.role not in (*JOINERS, Role.BUT) or has(tokens[at + 1 : at + 2], *JOINERS):
                continue
            after = trimmed(tokens[at + 1 :])
            member = after[: position_of(after, *JOINERS)]
            ends = has(tokens[:1], Role.NOT) and token.role is not Role.OR and has(member, Role.AGE, Role.ASK)
            ends |= (
                has(tokens[:1], Role.NOT)
                and token.role is Role.AND
                and has(member, *VALUES, Role.NEGATIVE, Role.RELATION)
            )
            ends |= has(tokens[:1], Role.NOT) and bool(member) and member[0].lead.lower() == "only"
            ends |= has(tokens[:1], Role.NOT) and token.role is Role.COMMA and has(member, Role.NEGATIVE)
            # "Off sedatives, or willing to stop them".
            ends |= (
                has(tokens[:1], Role.NOT)
                and not against
                and bool(member)
                and says("offers", member[0].text.split(" ")[0])
            )
            if token.role is Role.BUT or ends or has(member[:1], Role.NOT):
                sides = [self._or_unknown(run, against) for run in (tokens[:at], after)]
                if token.role is Role.COMMA and against:
                    return ambiguous(all_of(sides), any_of(sides))
                return (any_of if token.role in (Role.OR, Role.SLASH) else all_of)(sides)
        return None

    def _negation(self, tokens: Tokens, against: bool) -> Node | None:
        if tokens[0].role is not Role.NOT:
            return None
        if not is_checkable(tokens) and (against or has(tokens, Role.ASK)):
            return Ask(text_of(tokens), is_presumed=True) if has(tokens, Role.ASK) else Unknown(text_of(tokens))
        if (
            against
            and tokens[0].text.lower() == "not"
            and has(tokens[1:2], Role.WORD)
            and tokens[1].text.endswith("ed")
        ):
            return Unknown(text_of(tokens))  # "Has not exhausted pain relief" does not ask for pain.
        if not against and any(token.role is Role.DEGREE and says("changes", token.text) for token in tokens[:4]):
            return Unknown(text_of(tokens), needs_value=True)  # Silence does not show that a dose stayed the same.
        return negated(with_findings(self._or_unknown(tokens[1:], True), lambda finding, _: clear_for(finding)))

    def _examples(self, tokens: Tokens, against: bool) -> Node | None:
        if (at := position_of(tokens, Role.EXAMPLES)) is None:
            return None
        head, examples = trimmed(tokens[:at]), tokens[at:]
        if sum(token.role is Role.WINDOW for token in tokens) == 1 and examples[-1].role is Role.WINDOW:
            head.append(examples[-1])
        if examples[-1].role is Role.DESCRIBING and re.match("that|which", examples[-1].text):
            head.append(examples[-1])
        if (more := position_of(examples[1:], Role.EXAMPLES)) and has(examples[more : more + 1], Role.WINDOW):
            head.append(examples[more])
        return self._or_unknown([*head, Token(Role.GROUP, text_of(examples), examples)], against)


def _names_an_illness(tokens: Tokens) -> bool:
    terms = [token.value.term for token in tokens if token.role is Role.TERM]
    return not has(tokens, Role.AGE, Role.NOT) and any(term.kind is Kind.CONDITION for term in terms)
