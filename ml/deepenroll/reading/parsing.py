"""Read a criterion's tokens into what must be true to enrol: its polarity, and whom it is about."""

from dataclasses import replace

from ml.deepenroll.bounds import Tense
from ml.deepenroll.clauses import (
    Age,
    AllOf,
    Ambiguous,
    Ask,
    Finding,
    IfThen,
    IsSex,
    Node,
    Not,
    Remark,
    Result,
    Unknown,
    all_of,
    ambiguous,
    any_of,
    negated,
)
from ml.deepenroll.reading.caution import doubted, guarded
from ml.deepenroll.reading.denials import barely_denied
from ml.deepenroll.reading.elaborations import SAYS_NOTHING, qualify
from ml.deepenroll.reading.exceptions import excepting, hoisted, waived
from ml.deepenroll.reading.expressions import Expressions
from ml.deepenroll.reading.lead_ins import joined
from ml.deepenroll.reading.members import JOINERS
from ml.deepenroll.reading.other_subjects import as_no_rule
from ml.deepenroll.reading.persistence import with_persistence
from ml.deepenroll.reading.phrases import PEOPLE, SEXES, names_a_value
from ml.deepenroll.reading.tidying import tidied
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, position_of, roles_of, split_at, text_of, without
from ml.deepenroll.walks import clauses_in, is_understood, nodes_in
from ml.language.terminology import terminology

MOST_EXCEPTIONS = 8
_VERDICTS = (Role.MUST, Role.MUST_NOT, Role.FORBIDDEN)
_LISTS = (Role.COLON, Role.COUNT, Role.ITEMS, Role.DEFINED)


def read_requirement(tokens: Tokens, *, against: bool) -> Node:
    """`against` is true under an exclusion heading. Later sentences add to the first, or soften it."""
    first, *others = _sentences(tokens) or [[]]
    parts, exceptions, unread = [with_persistence(_sentence(first, against), first)], [], []
    for sentence in others:
        if has(sentence, Role.ALLOWED) or has(sentence[:1], Role.EXCEPT, Role.BUT):
            exceptions.append(sentence)
            continue
        extra = with_persistence(_sentence(sentence, against), sentence)
        if has(sentence, *_VERDICTS, Role.ASK) or (is_understood(extra) and not has(sentence, Role.IF)):
            parts.append(extra)
        elif against and isinstance(extra, Not) and _is_another_exclusion(sentence):
            parts.append(doubted(extra))
        else:
            unread.append(text_of(sentence))
    tree = _with_exceptions(all_of(map(_with_pregnancy_ruled_out, parts)), exceptions)
    return waived(tree, Unknown(". ".join(unread))) if unread else tree


def _with_pregnancy_ruled_out(tree: Node) -> Node:
    """Records seldom say who is of childbearing potential and must test negative, but whoever is pregnant cannot."""
    if not isinstance(tree, IfThen) or not all(isinstance(one, IsSex | Age) for one in clauses_in(tree.parts[0])):
        return tree
    if not _needs_a_negative_pregnancy_test(tree.parts[1]):
        return tree
    return all_of([tree, negated(Finding(terminology()["pregnancy"], Tense.NOW))])


def _needs_a_negative_pregnancy_test(tree: Node) -> bool:
    tests = (one for one in clauses_in(tree) if isinstance(one, Result) and not one.positive)
    return any(test.term.id == "pregnancy test" for test in tests)


def _is_another_exclusion(sentence: Tokens) -> bool:
    opens_like_one = roles_of(sentence[:2]) == [Role.PERSON, Role.WITH] or has(sentence[:1], Role.EVER)
    return opens_like_one and not has(sentence, Role.IF, Role.RANGE)


def _sentences(tokens: Tokens) -> list[Tokens]:
    sentences = [sentence for sentence in split_at(tokens, Role.STOP) if without(sentence, Role.TO)]
    if len(sentences) > 1 and _goes_with_the_last(sentences[-1][0]):
        sentences[-2:] = [sentences[-2] + sentences[-1]]
    return sentences


def _goes_with_the_last(opening: Token) -> bool:
    return opening.role is Role.ITEMS or (opening.role is Role.GROUP and has(opening.value[:1], Role.EXAMPLES))


def _read_item(tokens: Tokens, against: bool) -> Node:
    requirement = read_requirement(tokens, against=against)
    return negated(requirement) if against else requirement


_EXPRESSIONS = Expressions(_read_item)


def _with_exceptions(tree: Node, exceptions: list[Tokens]) -> Node:
    if len(exceptions) > MOST_EXCEPTIONS:
        return waived(tree, Unknown("; ".join(map(text_of, exceptions))))
    for exception in exceptions:
        tree = excepting(tree, exception, lambda tokens: _EXPRESSIONS.read(tidied(tokens), against=True))
    return tree


def _sentence(tokens: Tokens, against: bool) -> Node:
    text = text_of(tokens)
    if tokens and not against and not without(tokens, Role.PERSON, *JOINERS, Role.COLON, Role.SEMICOLON):
        return Remark(text)  # "Men and women".
    if not against and text_of(tokens[:1]).lower() == "examples":
        return Remark(text)  # They are of the criterion before.
    if text_of(tokens[:1]).lower() == "no" and any(token.text == "excluded" for token in tokens):
        return Remark(text)  # "No child will be excluded for their race".
    is_an_opinion, unread = has(tokens, Role.OPINION), as_no_rule(tokens)
    tokens, exceptions = hoisted(tidied(tokens))
    if is_an_opinion and not has(tokens, Role.TERM, Role.ITEMS, Role.HEALTHY, Role.AGE):
        return Ask(text, is_presumed=against)
    if unread:
        return negated(unread) if against else unread
    if has(tokens, Role.SEMICOLON) and not has(tokens[: position_of(tokens, Role.SEMICOLON)], *_LISTS, Role.EXAMPLES):
        tree = _at_semicolons(tokens, against)
    elif has(tokens, Role.ALLOWED):
        tree = _permission(tokens, text)
    else:
        tree = _statement(tokens, against)
    if has(tokens, Role.OPINION) or any(has(token.value, Role.OPINION) for token in tokens if token.role is Role.GROUP):
        tree = qualify(tree, "in someone's opinion")
    return Unknown(text) if _asks_for_both_sexes(tree) else _with_exceptions(tree, exceptions)


def _at_semicolons(tokens: Tokens, against: bool) -> Node:
    if not against and roles_of(tokens[:2]) == [Role.NOT, Role.PERSON] and not has(tokens[2:], Role.NOT, *_VERDICTS):
        return _at_semicolons(tokens[1:], against=True)  # "No patients with gout; asthma; epilepsy".
    if (
        against
        and not has(tokens, *_VERDICTS, Role.IF, Role.RANGE, Role.NOT, Role.ALLOWED)
        and not has(without(tokens, Role.PERSON)[1:], Role.WITH)
    ):
        # A plain list, in which a window or qualifier may be shared.
        return _statement([replace(t, role=Role.COMMA) if t.role is Role.SEMICOLON else t for t in tokens], against)
    claim = joined(_read_item, split_at(tokens, Role.SEMICOLON), [], against=against)
    return negated(claim) if against else claim


def _permission(tokens: Tokens, text: str) -> Node:
    """ "A is allowed" asks nothing; "A is allowed if B" asks B of those with A."""
    at, allowed_at = position_of(tokens, Role.IF), position_of(tokens, Role.ALLOWED) or 0
    is_only_them = tokens[0].lead.lower() in ("only", "all") and has(tokens[:1], *PEOPLE)
    is_an_age = has(tokens, Role.RANGE) and not without(tokens, *PEOPLE, *JOINERS, Role.AGE, Role.RANGE, Role.ALLOWED)
    is_eligibility = "eligible" in tokens[allowed_at].text.lower() or tokens[0].lead.lower() == "only"
    if at is None and (is_only_them or is_an_age) and is_eligibility:
        return _statement(tokens[:allowed_at], against=False)
    needs_all = has(tokens, Role.ITEMS) and [token.value for token in tokens if token.role is Role.COUNT] == [None]
    if at is None and needs_all and is_eligibility:
        return _statement(without(tokens, Role.ALLOWED), against=False)
    if at is None or at < allowed_at:
        return Remark(text)
    subject = _EXPRESSIONS.read(tokens[:allowed_at], against=True)
    proviso = _statement(tokens[at + 1 :], against=False)
    if subject:
        return IfThen((subject, waived(proviso, Unknown(text))))
    # "Patients are eligible if" sets a condition, but "patients may be included if" often only lifts one.
    is_optional = tokens[allowed_at].text.lower().startswith(("may", "can"))
    return any_of([proviso, Unknown(text)]) if is_optional else proviso


def _statement(tokens: Tokens, against: bool) -> Node:
    text = text_of(tokens)
    at = position_of(tokens, Role.IF) or 0
    if has(joiner := without(tokens[:at], Role.COMMA)[-1:], Role.AND, Role.OR):
        # "No diabetes or, if diabetic, HbA1c below 8" is two statements.
        join = all_of if has(joiner, Role.OR) == against else any_of
        return join(_statement(side, against) for side in (tokens[:at], tokens[at:]))
    before_must = without(tokens[: position_of(tokens, Role.MUST) or 0], Role.PERSON)
    if against and has(before_must[-1:], Role.AND) and has(before_must, Role.WINDOW):
        at = tokens.index(before_must[-1], len(before_must) - 1)
        if tokens[at + 1].role is Role.MUST:  # "Had a stent within a year and must take aspirin" describes a patient.
            return _statement([replace(t, role=Role.WORD) if t.role is Role.MUST else t for t in tokens], against)
        # "Surgery within a month, and patients must have recovered" is an exclusion and then a rule.
        return all_of(_statement(side, against) for side in (tokens[:at], tokens[at + 1 :]))
    if (
        against
        and has(tokens[:1], Role.MUST)
        and (tokens[0].lead.lower() == "the" or tokens[0].text.lower() == "required")
        and not has(tokens, *_LISTS)
    ):
        tokens = tokens[1:]  # "The need to take steroids", "required use of steroids".
    if against and has(tokens[-1:], Role.MUST) and not has(tokens, Role.NEGATIVE, Role.ASK):
        tokens = tokens[:-1]  # "Dialysis is required" describes the patient, and is no rule.
    is_verdict = has(tokens, *_VERDICTS)
    if is_verdict:
        against = has(tokens, Role.FORBIDDEN) and not has(tokens, Role.MUST_NOT)
        tokens = without(tokens, Role.FORBIDDEN, *([Role.MUST] if against else []))
    whom, said = _if_clause(tokens) or _subject_of_must(tokens) or (not against and _subgroup(tokens)) or ([], tokens)
    said = [replace(t, role=Role.NOT) if t.role is Role.MUST_NOT else t for t in without(said, Role.MUST)]
    whom = whom if without(whom, *SAYS_NOTHING) else []
    subject, claim = _EXPRESSIONS.read(whom, against=True), _EXPRESSIONS.read(said, against=against)
    if claim is None and whom and has(tokens[:1], Role.FOR, Role.IF) and has(whom, Role.ASK):
        return Ask(text, is_presumed=True)  # What is asked has been closed up with whom it is asked of.
    if claim is None:
        claim, subject = subject or Unknown(text), None
    claim = guarded(claim, said, against=against)
    if against and not is_verdict and (denied := barely_denied(said, claim)):
        if not has(said, Role.EVER):
            return Unknown(text) if subject else Ambiguous((denied, negated(denied)))
        claim = qualify(denied, "listed with no, among the exclusions")
    if against and not is_verdict and has(said[:1], Role.NEGATIVE) and _needs_a_negative_pregnancy_test(claim):
        return Unknown(text)  # It is a requirement under the wrong heading.
    if against:
        return negated(all_of([subject, claim]) if subject else claim)
    if not subject:
        return claim
    leads_a_list = has(tokens, Role.ITEMS, Role.COLON) and has(whom, Role.TERM, Role.WORD) and not has(whom, Role.FOR)
    leads_a_list &= has(said, Role.ITEMS) or has(whom, Role.WITH, Role.WORD)
    is_vague = not is_understood(subject) and not has(whom, Role.WITH, Role.CHILDBEARING, Role.OTHER_PERSON, *SEXES)
    if (leads_a_list or is_vague) and not has(tokens, Role.IF, Role.FOR):
        return ambiguous(IfThen((subject, claim)), all_of([subject, claim]))  # It may be the trial's whole population.
    return IfThen((subject, claim))


def _if_clause(tokens: Tokens) -> tuple[Tokens, Tokens] | None:
    """Whom it is about and what it says of them, in "B if A", "if A, B" and "for A, B"."""
    at, must = position_of(tokens, Role.IF), position_of(tokens, Role.MUST, Role.MUST_NOT)
    if at is not None and without(tokens[:at], *SAYS_NOTHING, Role.MUST) and not (must and at < must):
        if roles_of(tokens[at + 1 :]) == [Role.WINDOW]:
            return [], tokens[:at] + tokens[-1:]  # "Stroke, if within a year".
        return ([], tokens) if has(tokens[:at], *_LISTS) else (tokens[at + 1 :], tokens[:at])
    is_about_some = has(tokens[:1], *PEOPLE) and tokens[0].lead == "In" and has(tokens, Role.COMMA)
    if at is None and not has(tokens[:1], Role.FOR) and not is_about_some:
        return None
    pauses = [place for place, token in enumerate(tokens[:must]) if token.role in (Role.COMMA, Role.COLON, Role.ITEMS)]
    end = (pauses[-1] if must else _end_of_a_list(tokens, pauses)) if pauses else must or len(tokens)
    whom = without(tokens[:end], Role.IF, Role.FOR)
    return (whom, _after_pause(tokens, end)) if without(whom, *SAYS_NOTHING) else ([], whom + tokens[end:])


def _end_of_a_list(tokens: Tokens, pauses: list[int]) -> int:
    """The first pause, unless it is inside the condition: "if on insulin, metformin or a statin, a steady dose"."""
    last_joint = pauses[0] + (position_of(tokens[pauses[0] :], Role.OR) or len(tokens))
    is_only_names = not has(tokens[pauses[0] : last_joint], Role.RANGE, Role.WINDOW, Role.NOT, Role.COLON, Role.ASK)
    return next((pause for pause in pauses if pause > last_joint and is_only_names), pauses[0])


def _subject_of_must(tokens: Tokens) -> tuple[Tokens, Tokens] | None:
    """ "Patients with gout must ..." asks nothing of the others, but "creatinine must ..." is asked of all."""
    if (must := position_of(tokens, Role.MUST, Role.MUST_NOT)) is None:
        return None
    subject, predicate = tokens[:must], tokens[must:]
    is_a_value = any(map(names_a_value, subject)) and not has(subject, Role.RANGE, *SEXES, Role.WITH)
    is_a_second_verb = has(without(subject, Role.PERSON)[-1:], Role.AND)
    if is_a_value or is_a_second_verb or not without(subject, *SAYS_NOTHING) or not without(predicate, Role.MUST):
        return [], tokens
    if has(subject, *PEOPLE):
        return subject, predicate
    if not has(subject, Role.TERM, Role.EVER, Role.TREATMENT, Role.OTHER_PERSON, Role.WITH, Role.ASK):
        return [], tokens  # "Lesions must be visible".
    return subject, [Token(Role.ASK if has(predicate, Role.ASK) else Role.RELATION, text_of(predicate))]


def _subgroup(tokens: Tokens) -> tuple[Tokens, Tokens] | None:
    """As in "Diabetic patients: HbA1c below 8" and "women who are sterile or use contraception"."""
    pause = position_of(tokens, Role.COLON, Role.ITEMS)
    is_an_age = has(tokens[:pause], Role.RANGE) and not has(tokens[:pause], Role.TERM)
    if pause and (is_an_age or has(tokens[:pause], *PEOPLE)) and without(tokens[:pause], *SAYS_NOTHING):
        is_lead_in = has(tokens[:pause], Role.COUNT, Role.FOLLOWING, Role.DEFINED, Role.EXAMPLES)
        if not is_lead_in and not has(tokens[pause - 1 : pause], Role.WITH, Role.AND):
            return tokens[:pause], _after_pause(tokens, pause)
    end = next((at for at, token in enumerate(tokens) if token.role not in PEOPLE), len(tokens))
    names_a_sex = has(tokens[:end], *SEXES, Role.CHILDBEARING) and (
        not has(tokens[end : end + 1], *JOINERS) or has(tokens[:end], Role.CHILDBEARING)
    )
    return (tokens[:end], tokens[end:]) if names_a_sex and _is_about_fertility(tokens) else None


def _after_pause(tokens: Tokens, at: int) -> Tokens:
    return tokens[at + has(tokens[at : at + 1], Role.COMMA, Role.COLON) :]


def _is_about_fertility(tokens: Tokens) -> bool:
    if has(tokens, Role.AGE, Role.RANGE):
        return False
    of_women = has(tokens, Role.FEMALE) and any(token.role is Role.TERM and token.value.term.sex for token in tokens)
    return has(tokens, Role.CHILDBEARING, Role.ASK, Role.NEGATIVE) or (
        of_women and has(tokens, Role.NOT, Role.NON, Role.OR)
    )


def _asks_for_both_sexes(tree: Node) -> bool:
    joined = (
        node for node in nodes_in(tree) if isinstance(node, AllOf) and any(isinstance(p, IsSex) for p in node.parts)
    )
    return any(len({one for one in clauses_in(node) if isinstance(one, IsSex)}) > 1 for node in joined)
