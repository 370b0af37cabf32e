"""Read a criterion's tokens into what must be true to enrol: polarity, conditions, exceptions and remarks."""

from dataclasses import replace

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
    clauses_in,
    is_understood,
    negated,
    nodes_in,
    rewritten,
)
from ml.deepenroll.elaborations import SAYS_NOTHING, qualify
from ml.deepenroll.expressions import Expressions, is_checkable
from ml.deepenroll.lists import JOINERS
from ml.deepenroll.phrases import PEOPLE, SEXES
from ml.deepenroll.tokens import Role, Token, Tokens, has, position_of, split_at, text_of, without
from ml.language.terminology import Term, terminology
from ml.records import Kind

_VERDICTS = (Role.MUST, Role.MUST_NOT, Role.FORBIDDEN)
_LISTS = (Role.COLON, Role.COUNT, Role.ITEMS, Role.DEFINED)


def read_requirement(tokens: Tokens, *, against: bool) -> Node:
    """`against` is true under an exclusion heading. Later sentences add to the first, or soften it."""
    first, *others = _sentences(tokens) or [[]]
    tree = _sentence(first, against)
    for sentence in others:
        if has(sentence, Role.ALLOWED) or has(sentence[:1], Role.EXCEPT, Role.BUT):
            tree = _excepting(tree, sentence)
            continue
        extra = _sentence(sentence, against)
        stands_alone = has(sentence, *_VERDICTS, Role.ASK) or (is_understood(extra) and not has(sentence, Role.IF))
        tree = all_of([tree, extra]) if stands_alone else _waived(tree, Unknown(text_of(sentence)))
    return tree


def _sentences(tokens: Tokens) -> list[Tokens]:
    sentences = split_at(tokens, Role.STOP)
    if len(sentences) > 1 and sentences[-1][0].role is Role.ITEMS:
        sentences[-2:] = [sentences[-2] + sentences[-1]]
    return sentences


def _read_item(tokens: Tokens, against: bool) -> Node:
    requirement = read_requirement(tokens, against=against)
    return negated(requirement) if against else requirement


_EXPRESSIONS = Expressions(_read_item)


def _sentence(tokens: Tokens, against: bool) -> Node:
    text = text_of(tokens)
    tokens, exceptions = _hoisted(_tidied(tokens))
    if has(tokens, Role.OPINION) and not has(tokens, Role.TERM, Role.ITEMS):
        return Ask(text)
    if has(tokens, Role.SEMICOLON) and not has(tokens[: position_of(tokens, Role.SEMICOLON)], *_LISTS, Role.EXAMPLES):
        tree = _at_semicolons(tokens, against)
    elif has(tokens, Role.ALLOWED):
        tree = _permission(tokens, text)
    else:
        tree = _statement(tokens, against)
    if has(tokens, Role.OPINION):
        tree = qualify(tree, "in someone's opinion")
    for exception in exceptions:
        tree = _excepting(tree, exception)
    return Unknown(text) if _asks_for_both_sexes(tree) else tree


def _at_semicolons(tokens: Tokens, against: bool) -> Node:
    items = split_at(tokens, Role.SEMICOLON)
    if len(items) > 1 and not any(has(item, *_VERDICTS, Role.IF, Role.RANGE, Role.NOT) for item in items) and against:
        # A plain list, in which a window or qualifier may be shared.
        return _statement([replace(t, role=Role.COMMA) if t.role is Role.SEMICOLON else t for t in tokens], against)
    claim = _EXPRESSIONS.joined(items, [], against=against)
    return negated(claim) if against else claim


def _permission(tokens: Tokens, text: str) -> Node:
    at = position_of(tokens, Role.IF)
    allowed_at = position_of(tokens, Role.ALLOWED) or 0
    if at is None or at < allowed_at:
        return Remark(text)
    subject = _EXPRESSIONS.read(tokens[:allowed_at], against=True)
    proviso = _statement(tokens[at + 1 :], against=False)
    return IfThen((subject, _waived(proviso, Unknown(text)))) if subject else proviso


def _statement(tokens: Tokens, against: bool) -> Node:
    text = text_of(tokens)
    is_verdict = has(tokens, *_VERDICTS)
    if is_verdict:
        against = has(tokens, Role.FORBIDDEN) and not has(tokens, Role.MUST_NOT)
        tokens = without(tokens, Role.FORBIDDEN, *([Role.MUST] if against else []))
    condition, claimed = _condition(tokens, against)
    claimed = [replace(t, role=Role.NOT) if t.role is Role.MUST_NOT else t for t in without(claimed, Role.MUST)]
    claim = _EXPRESSIONS.read(claimed, against=against)
    subject = _EXPRESSIONS.read(condition, against=True)
    if claim is None:
        claim, subject = subject or Unknown(text), None
    if against and not is_verdict and isinstance(claim, Not) and _is_bare_denial(claimed, claim):
        claim = Unknown(text)  # Under an exclusion heading, "no asthma" is as often a requirement as a reason.
    if against:
        return negated(all_of([subject, claim]) if subject else claim)
    return IfThen((subject, claim)) if subject else claim


def _is_bare_denial(tokens: Tokens, claim: Node) -> bool:
    first = without(tokens, Role.PERSON, Role.WITH)[0]
    return first.text.lower() == "no" and any(isinstance(one, Finding | Measure) for one in clauses_in(claim))


def _condition(tokens: Tokens, against: bool) -> tuple[Tokens, Tokens]:
    """Whom the sentence is about, if not everyone, and what it says of them."""
    pause = position_of(tokens, Role.COMMA, Role.COLON, Role.ITEMS)
    must = position_of(tokens, Role.MUST, Role.MUST_NOT)
    at = position_of(tokens, Role.IF)
    if at is not None and without(tokens[:at], *SAYS_NOTHING, Role.MUST) and not (must and at < must):
        return (tokens[at + 1 :], tokens[:at]) if not has(tokens[:at], *_LISTS) else ([], tokens)
    if at is not None or has(tokens[:1], Role.FOR):
        end = pause if pause is not None and (must is None or pause < must) else must
        if must and has(tokens[end:must], Role.TERM) and has(tokens[end:must], Role.OR):
            end = max(place for place, token in enumerate(tokens[:must]) if token.role in (Role.COMMA, Role.OR))
            end = end if tokens[end].role is Role.COMMA else must
        return without(tokens[:end], Role.IF, Role.FOR), [] if end is None else _after_pause(tokens, end)
    if must is not None and not has(tokens[:must], Role.AGE) * (not has(tokens[:must], Role.RANGE)):
        subject = tokens[:must]
        names_a_value = any(t.role is Role.TERM and t.value.meaning(Kind.MEASUREMENT) for t in subject)
        if not without(subject, *SAYS_NOTHING) or (names_a_value and not has(subject, Role.RANGE, *PEOPLE)):
            return [], tokens
        if has(subject[-2:], Role.AND) and not has(subject[-1:], *SEXES):
            return [], tokens
        if has(subject, *PEOPLE):
            return subject, tokens[must:]
        return subject, [Token(Role.ASK if has(tokens, Role.ASK) else Role.RELATION, text_of(tokens[must:]))]
    if pause and tokens[pause].role is not Role.COMMA and has(tokens[:pause], *PEOPLE):
        is_lead_in = has(tokens[:pause], Role.COUNT, Role.FOLLOWING, Role.DEFINED) or has(
            tokens[pause - 1 : pause], Role.WITH, Role.AND
        )
        if not is_lead_in and without(tokens[:pause], *SAYS_NOTHING) and not against:
            return tokens[:pause], _after_pause(tokens, pause)
    people = next((at for at, token in enumerate(tokens) if token.role not in PEOPLE), len(tokens))
    is_subject = has(tokens[:people], *SEXES, Role.CHILDBEARING) and not has(tokens[people : people + 1], *JOINERS)
    if is_subject and not against and _is_about_fertility(tokens):
        return tokens[:people], tokens[people:]
    return [], tokens


def _after_pause(tokens: Tokens, at: int) -> Tokens:
    return tokens[at + (tokens[at].role in (Role.COMMA, Role.COLON)) :]


def _is_about_fertility(tokens: Tokens) -> bool:
    """As "women who are sterile or use contraception" is, which does not keep men out."""
    if has(tokens, Role.AGE, Role.RANGE):
        return False
    of_one_sex = any(token.role is Role.TERM and token.value.term.sex for token in tokens)
    return has(tokens, Role.CHILDBEARING, Role.ASK, Role.NEGATIVE) or (
        of_one_sex and has(tokens, Role.FEMALE) and has(tokens, Role.NOT, Role.NON, Role.OR)
    )


def _asks_for_both_sexes(tree: Node) -> bool:
    joined = (
        node for node in nodes_in(tree) if isinstance(node, AllOf) and any(isinstance(one, IsSex) for one in node.parts)
    )
    return any(len({one for one in clauses_in(node) if isinstance(one, IsSex)}) > 1 for node in joined)


def _tidied(tokens: Tokens) -> Tokens:
    """Open brackets that belong to the sentence, and close up runs of words that must not be read one by one."""
    tidy: Tokens = []
    for token in tokens:
        inline = (Role.WINDOW, Role.FOR, Role.EVER, Role.NOW, Role.OR, Role.DEGREE, *PEOPLE)
        if token.role is Role.GROUP and (not without(token.value, *inline) or _is_the_value_of(token, tidy)):
            tidy += token.value
        elif token.role is Role.GROUP and has(token.value[:1], Role.REGARDLESS):
            continue
        elif token.role is Role.NOT and token.text == "No" and has(tidy[-1:], Role.TERM, Role.WORD, Role.GROUP):
            tidy += [Token(Role.SEMICOLON), token]  # A new item, in a list that has lost its line breaks.
        elif token.role is Role.CLEAR_FOR and not has(tidy, Role.TERM):
            tidy += [Token(Role.NOT, "no"), replace(token, role=Role.WINDOW)]
        else:
            tidy.append(token)
    if has(tidy, Role.AGE, Role.RANGE) or (has(tidy, Role.ADULT) and has(tidy, Role.CHILD)):
        is_aged = has(tidy, Role.AGE) or not has(tidy, Role.TERM) or not has(tidy, Role.RANGE)
        tidy = [replace(t, role=Role.PERSON) if is_aged and t.role in (Role.ADULT, Role.CHILD) else t for t in tidy]
    if (at := position_of(tidy, Role.REGARDLESS)) is not None:
        end = at + (
            position_of(
                tidy[at:], Role.COMMA, Role.SEMICOLON, Role.WINDOW, Role.EXCEPT, Role.ITEMS, Role.ALLOWED, *_VERDICTS
            )
            or len(tidy)
        )
        tidy = tidy[:at] + tidy[end:]
    for role in (Role.ASK, Role.OTHER_PERSON):
        tidy = _closed_up(tidy, role)
    return tidy


def _is_the_value_of(group: Token, before: Tokens) -> bool:
    """As in "HbA1c (7 to 10%)" and "adults (18 years or older)"."""
    is_a_value = has(group.value, Role.RANGE) and not without(
        group.value, Role.RANGE, Role.AGE, Role.COMMA, Role.FOR, *JOINERS, *SEXES
    )
    return is_a_value and not has(before, Role.RANGE)


def _closed_up(tokens: Tokens, role: Role) -> Tokens:
    """Make one token of "unwilling to stop warfarin or aspirin", and of "partner who is pregnant"."""
    start = position_of(tokens, role)
    if start is None:
        return tokens
    while role is Role.OTHER_PERSON and start and tokens[start - 1].role in (*PEOPLE, Role.TERM):
        start -= 1
    end = len(tokens)
    for at in range(start + 1, len(tokens)):
        following = next(iter(split_at(tokens[at + 1 :], *JOINERS)), [])
        is_a_state = [t.role for t in without(following, Role.NOW, Role.NOT, *PEOPLE)] == [Role.TERM] and any(
            t.role is Role.TERM and t.value.term.sex and t.value.term.kind is Kind.CONDITION for t in following
        )
        resumes = (
            role is Role.ASK
            and tokens[at].role in JOINERS
            and (is_a_state or has(following, Role.AGE) * has(following, Role.RANGE))
        )
        is_verdict = tokens[at].role in (Role.FORBIDDEN, Role.ALLOWED) and at == len(tokens) - 1
        if resumes or is_verdict or (tokens[at].role is Role.SEMICOLON and not has(tokens[start:at], Role.COLON)):
            end = at
            break
    closed = Token(Role.ASK if has(tokens[start:end], Role.ASK) else role, text_of(tokens[start:end]))
    return [*tokens[:start], closed, *_closed_up(tokens[end:], role)]


def _hoisted(tokens: Tokens) -> tuple[Tokens, list[Tokens]]:
    """The sentence without its exceptions, and the exceptions, which are taken to cover all of it."""
    exceptions, kept = [], []
    for token in tokens:
        if token.role is Role.GROUP and _is_an_exception(token.value, kept):
            exceptions.append(token.value)
        elif token.role is Role.ITEMS and not has(kept, Role.EXCEPT):
            allowed = [
                item for item in token.value if has(_sentences(item)[0], Role.ALLOWED) or has(item[:1], Role.EXCEPT)
            ]
            exceptions += allowed
            if others := [item for item in token.value if item not in allowed]:
                kept.append(replace(token, value=others))
        else:
            kept.append(token)
    if (at := _exception_start(kept)) is None:
        return kept, exceptions
    main, exception = kept[:at], kept[at:]
    if exception[-1].role in (Role.WINDOW, Role.FORBIDDEN) and has(exception[-2:-1], Role.COMMA) | (
        exception[-1].role is Role.FORBIDDEN
    ):
        main.append(exception.pop())
    elif has(exception, Role.WINDOW) and exception[0].text.lower() != "unless" and not has(main, Role.WINDOW):
        # In "cancer other than skin cancer within 5 years" the window may be for either, so it narrows the first.
        main += [token for token in exception[-1:] if token.role is Role.WINDOW and not token.value.least_days]
    return main, [exception, *exceptions]


def _is_an_exception(inside: Tokens, before: Tokens) -> bool:
    is_a_sentence = has(inside, Role.NOT, Role.MUST, Role.MUST_NOT) and not has(inside[:1], Role.EXAMPLES, Role.DEFINED)
    if is_a_sentence or has(inside, Role.EXCEPT, Role.ALLOWED, Role.IF) or has(inside[:1], Role.BUT):
        return True
    gives_another_value = has(inside, Role.RANGE, Role.NUMBER, Role.WINDOW) and has(before, Role.RANGE, Role.WINDOW)
    return gives_another_value and has(inside, Role.FOR, Role.WITH, *PEOPLE)


def _exception_start(tokens: Tokens) -> int | None:
    if at := position_of(tokens, Role.EXCEPT):
        return at
    breaks = [at for at, token in enumerate(tokens) if token.role in (Role.SEMICOLON, Role.BUT)]
    if (allowed := position_of(tokens, Role.ALLOWED)) and (earlier := [at for at in breaks if 0 < at < allowed]):
        return earlier[-1]
    # "AST below 100, or below 200 if there are liver metastases"
    values = [at for at, token in enumerate(tokens) if token.role is Role.RANGE]
    for at in values[1:]:
        if has(tokens[at - 1 : at], *JOINERS, Role.SEMICOLON) and has(tokens[at + 1 : at + 4], Role.IF, Role.WITH):
            return at
    return None


def _waived(tree: Node, waiver: Node) -> Node:
    return tree if isinstance(tree, Ask | Remark | Unknown) else Unless((tree, waiver))


def _excepting(tree: Node, exception: Tokens) -> Node:
    text = text_of(exception)
    tokens = without(_opened(exception), Role.EXCEPT, Role.ALLOWED, Role.BUT, Role.COUNT, Role.COLON, Role.FOLLOWING)
    if waiver := _another_threshold(tree, tokens):
        return _waived(tree, waiver)
    named = [clause for clause in clauses_in(tree) if isinstance(clause, Finding)]
    members = [] if has(tokens, Role.IF) else _excepted_members(tokens)
    subtypes = [_subtypes_in(member, named) for member in members]
    if excepted := tuple(dict.fromkeys(term for terms in subtypes for term in terms)):
        tree = rewritten(tree, lambda clause: _leaving_out(clause, excepted))
        if all(subtypes):
            return tree
        return _waived(
            tree, Unknown(", ".join(text_of(m) for m, terms in zip(members, subtypes, strict=True) if not terms))
        )
    waiver = None if has(tokens, Role.IF, Role.NOT) else _EXPRESSIONS.read(_tidied(tokens), against=True)
    is_plain = waiver and is_understood(waiver) and not has(exception[:1], Role.NOT)
    if waiver and is_plain and named and not any(isinstance(node, Not) for node in nodes_in(tree)):
        return tree if has(exception, Role.ALLOWED) else all_of([tree, negated(qualify(waiver, "except"))])
    return _waived(tree, waiver if waiver and is_plain else Unknown(text))


def _opened(tokens: Tokens) -> Tokens:
    """A nested list of exceptions as a flat one."""
    flat: Tokens = []
    for token in tokens:
        if token.role is Role.ITEMS:
            flat += [one for item in token.value for one in (Token(Role.COMMA, ","), *_opened(item))]
        else:
            flat.append(token)
    return flat


def _excepted_members(tokens: Tokens) -> list[Tokens]:
    """Words such as "adequately treated" describe the next member, and are not one themselves."""
    members = split_at(tokens, *JOINERS, Role.SEMICOLON, Role.STOP)
    return [member for member in members if without(member, Role.DEGREE, Role.TREATMENT, Role.PERSON, Role.WINDOW)]


def _subtypes_in(member: Tokens, named: list[Finding]) -> list[Term]:
    terms = [term for token in member if token.role is Role.TERM for term in (token.value.term, *token.value.others)]
    return [term for term in terms if any(term != one.term and terminology().is_a(term, one.term) for one in named)]


def _leaving_out(clause: Clause, excepted: tuple[Term, ...]) -> Node:
    if not isinstance(clause, Finding):
        return clause
    below = [term for term in excepted if term != clause.term and terminology().is_a(term, clause.term)]
    return replace(clause, excepting=(*clause.excepting, *below))


def _another_threshold(tree: Node, tokens: Tokens) -> Node | None:
    """The same requirement with a looser limit for a subgroup, as in "(up to 5 × ULN with liver metastases)"."""
    ranges = [token.value for token in tokens if token.role is Role.RANGE]
    measures = [clause for clause in clauses_in(tree) if not isinstance(clause, IsSex | Age)]
    if len(ranges) != 1 or len(ranges[0]) != 1 or not all(isinstance(clause, Measure) for clause in measures):
        return None
    span, own = ranges[0][0], {clause.term for clause in measures if isinstance(clause, Measure)}
    mentioned = {t.value.meaning(Kind.MEASUREMENT) for t in tokens if t.role is Role.TERM} - {None}
    sides = {(bool(one.range.low), bool(one.range.high)) for one in measures if isinstance(one, Measure)}
    if not mentioned <= own or sides != {(bool(span.low), bool(span.high))} or has(tokens, Role.AGE):
        return None
    rest = [
        t for t in without(tokens, Role.RANGE, Role.IF, Role.FOR) if not (t.role is Role.TERM and t.value.term in own)
    ]
    subgroup = _EXPRESSIONS.read(rest, against=True) if is_checkable(rest) else None
    loosened = rewritten(tree, lambda clause: replace(clause, range=span) if isinstance(clause, Measure) else clause)
    if has(rest, *SEXES) and not without(rest, *PEOPLE, *JOINERS):
        return all_of(
            [subgroup or Unknown(text_of(rest)), loosened.parts[1] if isinstance(loosened, IfThen) else loosened]
        )
    return all_of([subgroup or Unknown(text_of(rest)), loosened])
