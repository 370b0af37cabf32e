"""A member of a list that names several things is about one of them, and the others describe it."""

from dataclasses import replace

from ml.deepenroll.reading.phrases import PEOPLE, names_a_value
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, text_of, without
from ml.deepenroll.reading.unlisted import names_something, with_tagged_name
from ml.deepenroll.rules import is_a_study, is_listed, needs_a_site, says
from ml.language.terminology import Term, terminology
from ml.records import Kind

_IN_A_COMPOUND = (Role.WORD, Role.LABEL, Role.DEGREE, Role.TERM)
_OF_THE_WHOLE = (Role.WINDOW, Role.POSITIVE, Role.NEGATIVE, Role.ALLERGY, Role.FAMILY, Role.ASK, *PEOPLE)


def with_one_head(run: Tokens) -> Tokens:
    """ "Surgery for gallstones" is a surgery, and "alcohol pancreatitis" a pancreatitis.

    The words after the head become one description, whose value is the terms that it implies.
    """
    if has(run, Role.AGE, Role.RELATION) or _is_a_test(run):
        return run
    run = _with_unlisted_head(run)
    places = [at for at, token in enumerate(run) if token.role is Role.TERM]
    if len(places) < 2 or _restate_each_other([run[at].value.term for at in places]):
        return run
    head = places[0]
    for at in places[1:]:
        if not _makes_a_compound(run[head : at + 1]):
            break
        head = at
    name = run[head].value.term
    before = [
        replace(token, role=Role.WORD) if token.role is Role.TERM else token
        for token in run[:head]
        if token.role is not Role.TERM or not terminology().is_a(name, token.value.term)
    ]
    end = head + 1
    while has(run[end : end + 1], Role.GROUP, Role.WINDOW, Role.RANGE):
        end += 1
    kept = [token for token in run[end:] if token.role in _OF_THE_WHOLE or _holds_examples(token)]
    said = [token for token in run[end:] if token not in kept]
    if not has(said, Role.TERM):
        return [*before, *run[head:]]
    if (
        name.kind is Kind.CONDITION
        and _is_where_it_was_seen(said)
        and not (needs_a_site(name) and " " in text_of(without(said, Role.TREATMENT)))
    ):
        return [*before, *run[head:end], *kept]
    description = Token(Role.DESCRIBING, f"{said[0].lead} {text_of(said)}".strip(), _implied(name, said))
    return [*before, *run[head:end], replace(description, place=said[0].place.through(said[-1].place)), *kept]


def is_a_link(token: Token) -> bool:
    """Whether a preposition is the token, or stands just before it."""
    words = (token.text, token.lead.partition(" ")[0])
    return token.role in (Role.FOR, Role.BEFORE, Role.SINCE) or any(says("links", word) for word in words)


def _holds_examples(token: Token) -> bool:
    return token.role is Role.GROUP and token.text.startswith("includ")


def _is_a_test(run: Tokens) -> bool:
    return any(map(names_a_value, run)) and has(
        run, Role.RANGE, Role.NUMBER, Role.NORMAL, Role.ABNORMAL, Role.POSITIVE, Role.NEGATIVE
    )


def _with_unlisted_head(run: Tokens) -> Tokens:
    """As in "white matter lesions on MRI"."""
    first = next((at for at, token in enumerate(run) if token.role is Role.TERM), 0)
    link = next((at for at in range(1, first + 1) if is_a_link(run[at])), 0)
    if has(run[:link], Role.TREATMENT, Role.ALLERGY, Role.RANGE) or not names_something(run[:link]):
        return run
    named = with_tagged_name(run[:link])
    is_a_noun = has(named[-1:], Role.TERM) and not named[-1].text.endswith("ed")
    return named + run[link:] if is_a_noun else run


def _restate_each_other(terms: list[Term]) -> bool:
    first, *others = terms
    return all(terminology().is_a(first, other) or terminology().is_a(other, first) for other in others)


def _makes_a_compound(words: Tokens) -> bool:
    if len(without(words, Role.TO)) == 2 and terminology().is_a(words[-1].value.term, words[0].value.term):
        return True  # "Admitted to intensive care".
    is_unbroken = not without(words, *_IN_A_COMPOUND) and not any(map(is_a_link, words[1:]))
    is_unbroken &= all(not token.lead or says("in_a_compound", token.lead) for token in words[1:])
    last = words[-1].value.term
    return is_unbroken and len(words) <= 3 and last.kind is not Kind.MEASUREMENT and not is_a_study(last)


def _is_where_it_was_seen(said: Tokens) -> bool:
    """A diagnosis on record stands for "effusion on chest X-ray"."""
    is_a_way = all(is_a_study(token.value.term) for token in said if token.role is Role.TERM)
    opens = says("before_a_study", said[0].text) or says("before_a_study", said[0].lead)
    return is_a_way and opens and has(said[:4], Role.TERM) and not without(said, *_IN_A_COMPOUND, Role.TREATMENT)


def _implied(head: Term, said: Tokens) -> tuple[Term, ...]:
    """Whoever had surgery for gallstones had gallstones, and whoever has pain after surgery had surgery."""
    if (
        has(said, Role.BEFORE, Role.NOT, Role.NON, Role.DESCRIBING)
        or is_listed(head, "stand_alone")
        or any(says("only_feared", token.text) for token in said)
    ):
        return ()
    kinds = [Kind.CONDITION, *[Kind.PROCEDURE] * has(said[:1], Role.SINCE)]
    terms = [token.value.term for token in said if token.role is Role.TERM]
    return tuple(terms) if all(term.known and term.kind in kinds and term != head for term in terms) else ()
