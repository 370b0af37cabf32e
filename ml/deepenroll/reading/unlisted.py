"""Names that the terminology lacks. The tagger says where each begins and ends, and what kind of thing it is."""

import re

from ml.deepenroll.reading.grammar.limits import is_period
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, position_of, text_of
from ml.deepenroll.rules import measurement_named, rules, says
from ml.deepenroll.tagging.tagger import Tag
from ml.language.terminology import Mention, Term, terminology
from ml.language.units import convert
from ml.records import Kind

_KINDS = {
    "Condition": Kind.CONDITION,
    "Organism": Kind.CONDITION,
    "Observation": Kind.CONDITION,
    "Drug": Kind.MEDICATION,
    "Immunization": Kind.MEDICATION,
    "Procedure": Kind.PROCEDURE,
    "chia:Condition": Kind.CONDITION,
    "chia:Drug": Kind.MEDICATION,
    "chia:Procedure": Kind.PROCEDURE,
    "chia:Device": Kind.PROCEDURE,
    "chia:Measurement": Kind.CONDITION,
}
_CLINICAL = ("Condition", "Drug", "Procedure", "chia:Condition", "chia:Drug", "chia:Measurement", "chia:Device")
_SURE = 0.6
_MEASURED = ("Observation", "chia:Measurement")
_IN_A_NAME = (Role.WORD, Role.LABEL, Role.ABNORMAL, Role.NUMBER, Role.NON)
_NOT_A_PLAIN_NAME = (
    Role.TERM,
    Role.RANGE,
    Role.AGE,
    Role.NEGATIVE,
    Role.NON,
    Role.NORMAL,
    Role.OTHER_PERSON,
    Role.ASK,
    Role.RELATION,
    Role.DESCRIBING,
    Role.HEALTHY,
)
_LONGEST_UNTAGGED_NAME = 3


def names_something(tokens: Tokens) -> bool:
    """Whether the tagger finds an illness, a treatment or a test among words that are in no list."""
    words = (token for token in tokens if token.role is Role.WORD)
    return any(tag.chance > _SURE for token in words for tag in token.place.tags(*_CLINICAL))


def with_tagged_name(run: Tokens) -> Tokens:
    """One member of a list, with its unlisted name as a term that links by its words."""
    if has(run, Role.ASK, Role.OTHER_PERSON, Role.AGE, Role.RELATION) or not has(
        run, Role.WORD, Role.LABEL, Role.RANGE
    ):
        return run
    terms = [token for token in run if token.role is Role.TERM]
    values = [token for token in run if token.role is Role.RANGE and not is_period(token)]
    if (
        values
        and not any(_can_have(token, values[0]) for token in terms)
        and (measured := _with_measured_name(run, values[0]) or _with_its_amount(run, values[0]))
    ):
        return measured
    tags = [] if terms else [tag for token in run if token.role is Role.WORD for tag in token.place.tags(*_KINDS)]
    tags = tags or [tag for token in run if token.role is Role.LABEL and not terms for tag in token.place.tags(*_KINDS)]
    if not tags or not has(run[(name := _extent(run, _at_first(tags), _IN_A_NAME))], Role.WORD):
        return run
    likeliest = max(_at_first(tags), key=lambda tag: tag.chance)
    kind = Kind.MEDICATION if has(run, Role.ALLERGY) else _KINDS[likeliest.label]
    return _named(run, name, terminology().term_for_phrase(text_of(run[name]), kind))


def with_untagged_name(run: Tokens) -> Tokens:
    """A word or two in which the tagger finds no name can still be looked for in the record."""
    places = [at for at, token in enumerate(run) if token.role in (Role.WORD, Role.LABEL, Role.ABNORMAL)]
    is_counted = has(run[:1], Role.RANGE) and not run[0].value[0].limits[0].unit and has(run, Role.WINDOW)
    if (
        not has(run, Role.WORD)
        or has(run[is_counted:], *_NOT_A_PLAIN_NAME)
        or places[-1] - places[0] >= _LONGEST_UNTAGGED_NAME
    ):
        return run
    name = slice(places[0], places[-1] + 1 + _is_its_noun(run[places[-1] + 1 :][:1]))
    kind = Kind.MEDICATION if has(run, Role.TREATMENT, Role.ALLERGY) else None
    return _named(run, name, terminology().term_for_phrase(text_of(run[name]), kind))


def _with_measured_name(run: Tokens, value: Token) -> Tokens | None:
    owners = [
        token
        for token in run
        if token.role in (Role.WORD, Role.LABEL, Role.TERM)
        and not (token.role is Role.TERM and token.value.meaning(Kind.MEDICATION))
        and token.place.tags(*_MEASURED)
    ]
    if not owners or value.place.use not in ("Numeric-Filter", "Stage", "") or len(value.value) > 1:
        return None
    owner = max(owners, key=lambda token: value.place.belongs_to(token.place))
    name = _extent(run, owner.place.tags(*_MEASURED), (*_IN_A_NAME, Role.TERM, Role.DEGREE))
    if name.start > (position_of(run, Role.RANGE) or 0) and not value.value[0].limits[0].unit:
        return None  # "At least two lesions" is a count.
    return _named(run, name, measurement_named(text_of(run[name]), value.value[0].limits[0].unit))


def _with_its_amount(run: Tokens, value: Token) -> Tokens | None:
    """In "aneurysm over 5 cm" and "migraine at least twice a month" the illness also names the value."""
    names, unit = [token for token in run if token.role is Role.TERM], value.value[0].limits[0].unit
    amount = next((name for name, units in rules("wording")["amounts"].items() if re.fullmatch(units, unit, re.I)), "")
    is_on_a_scale = not unit and any(says("in_a_scale", token.text) or says("scales", token.text) for token in run)
    amount = amount or "score" * (
        is_on_a_scale or (not unit and value.lead == "of" and value.place.use != "Minimum-Count")
    )
    if len(names) != 1 or not amount or (amount != "frequency" and names[0].value.term.kind is not Kind.CONDITION):
        return None
    at, name = run.index(value), f"{names[0].value.term.name} {amount}"
    return [*run[:at], Token(Role.TERM, "", Mention(0, 0, measurement_named(name, unit))), *run[at:]]


def _can_have(name: Token, value: Token) -> bool:
    """ "Diastolic" is no blood pressure in "end diastolic dimension over 55 mm"."""
    if not (analyte := name.value.meaning(Kind.MEASUREMENT)):
        return False
    limit = value.value[0].limits[0]
    if not limit.unit or convert(limit.value, limit.unit, analyte) is not None:
        return True
    return not any(tag.end > name.place.end or tag.start < name.place.start for tag in name.place.tags(*_MEASURED))


def _at_first(tags: list[Tag]) -> list[Tag]:
    """LCT's and Chia's labels each give their own view of the first name."""
    return [tag for tag in tags if tag.start < tags[0].end]


def _extent(run: Tokens, tags: list[Tag], roles: tuple[Role, ...]) -> slice:
    """The tagged words, and the modifiers just before them: LCT leaves "renal" out of "renal failure"."""
    inside = [at for at, token in enumerate(run) if token.role in roles and any(map(token.place.overlaps, tags))]
    start, end = inside[0], inside[0] + 1
    while end <= inside[-1] and (end in inside or run[end].role in (Role.DEGREE, Role.TREATMENT)):
        end += 1
    end += _is_its_noun(run[end : end + 1])
    while start and run[start - 1].role in roles and not run[start].lead and run[start - 1].place.is_modifier:
        start -= 1
    return slice(start, end)


def _is_its_noun(after: Tokens) -> bool:
    """As the last is in "herbal medication" and "graft failure", though it is listed wording."""
    return bool(after) and not after[0].lead and says("ends_a_name", after[0].text)


def _named(run: Tokens, name: slice, term: Term) -> Tokens:
    first, last = run[name][0], run[name][-1]
    token = Token(Role.TERM, text_of(run[name]), Mention(0, 0, term), first.lead, first.place.through(last.place))
    return [*run[: name.start], token, *run[name.stop :]]
