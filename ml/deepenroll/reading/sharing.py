"""What the members of a list share: a threshold, a window, a tense, a qualifier, a site."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise, takewhile

from ml.deepenroll.clauses import Limit, Range, Tense
from ml.deepenroll.reading.grouping import tokens_of
from ml.deepenroll.reading.members import TENSES
from ml.deepenroll.reading.phrases import Phrase, borrows_a_word, in_years
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, text_of, without
from ml.deepenroll.rules import is_listed, rules, says
from ml.language.terminology import Term, terminology
from ml.records import Kind

_RESULTS = (Role.POSITIVE, Role.NEGATIVE)
_PREPOSITIONS = (Role.FOR, Role.BEFORE, Role.SINCE)
_CAUSE = re.compile(r"\b(?:due to|caused by|secondary to|resulting from)\b", re.I)
_PRIOR = re.compile(r"(?:prior|previous) (?!history)", re.I)
_SITED = re.compile(r" (?:of|in|at|on) ")
_PLACE = re.compile(r"\b(?:of|in|at)\b")
# A modifier stops at its own member only where the tagger is this sure of it, since stopping makes `fails` easier.
_OUT_OF_REACH, _DOUBTFUL = 0.1, 0.3


def share(phrases: list[Phrase], joiners: list[Role], *, against: bool) -> None:
    if not phrases:
        return
    _share_thresholds(phrases)
    neighbours = [
        (*pair, joiner)
        for pair, joiner in zip(pairwise(phrases), joiners[1:], strict=True)
        if against or joiner is not Role.AND
    ]
    # "Severe or unstable angina" is two phrases, and one first member.
    opening = takewhile(
        lambda one: one.mentions == phrases[0].mentions, phrases if phrases[0].mentions else phrases[:1]
    )
    first = [token for phrase in opening for token in phrase.tokens]
    for earlier, later, joiner in neighbours:
        _share_forwards(earlier, later, first=first if joiner is Role.COMMA else None)
    for earlier, later, _ in reversed(neighbours):
        _share_backwards(earlier, later)
    _share_results(phrases)
    _share_kinship(phrases)
    _share_sites(phrases)
    _share_nouns(phrases)


def _share_thresholds(phrases: list[Phrase]) -> None:
    """ "AST and ALT below 80" has one range for two tests; "potassium below 3 or above 6" one test for two ranges."""
    for later, earlier in pairwise(reversed(phrases)):
        is_bare = not earlier.ranges and not earlier.has(Role.NUMBER, Role.NORMAL, Role.ABNORMAL, *_RESULTS)
        if is_bare and earlier.analytes and later.analytes and later.ranges:
            earlier.ranges, earlier.trailing = later.ranges, earlier.trailing + later.trailing
    for earlier, later in pairwise(phrases):
        if later.mentions or later.age:
            continue
        if earlier.age and later.ranges and not later.leading and not later.ranges[0].limits[0].unit:
            later.age, later.ranges = in_years(later.ranges[0]), ()
        elif earlier.analytes and earlier.ranges and not has(later.tokens[:1], Role.WORD, Role.LABEL):
            numbers = [token.value for token in later.leading if token.role is Role.NUMBER]
            if not later.ranges and later.sex and len(numbers) == 1 and len(earlier.ranges[0].limits) == 1:
                later.ranges = (_changed(earlier.ranges[0], partial(replace, value=numbers[0][0], unit=numbers[0][1])),)
                later.leading = without(later.leading, Role.NUMBER)
            if later.ranges:
                later.mentions, later.leading = list(earlier.mentions), earlier.leading + later.leading
                earlier.ranges, later.ranges = _sharing_a_unit(earlier.ranges, later.ranges)


def _changed(span: Range, change: Callable[[Limit], Limit]) -> Range:
    return Range(*(limit and change(limit) for limit in (span.low, span.high)))


def _sharing_a_unit(*groups: tuple[Range, ...]) -> list[tuple[Range, ...]]:
    unit = next((limit.unit for group in groups for span in group for limit in span.limits if limit.unit), "")

    def filled(limit: Limit) -> Limit:
        return limit if limit.unit or limit.scale else replace(limit, unit=unit)

    return [tuple(_changed(span, filled) for span in group) for group in groups]


def _share_forwards(earlier: Phrase, later: Phrase, *, first: Tokens | None) -> None:
    """Where it is unclear how far a word reaches, it reaches far, which makes a finding harder to establish.

    `first` is given past a comma. Only the first member's words are then likely to be meant for the whole list.
    """

    def reaches(*roles: Role) -> bool:
        return earlier.leads_with(*roles) or not earlier.has(*roles)

    later.allergy |= earlier.allergy and reaches(Role.ALLERGY)
    later.family |= earlier.family and not later.has(Role.EVER)
    is_only_people = not later.mentions and not later.leading
    # "Pain due to injury or prior surgery" goes on listing causes.
    is_a_cause = _CAUSE.search(text_of(earlier.leading + earlier.trailing)) and _PRIOR.match(text_of(later.tokens))
    goes_on = is_a_cause or has(earlier.tokens[-1:], *_PREPOSITIONS)
    if (later.has(*TENSES, Role.PERSON) and not goes_on) or later.ranges or is_only_people:
        return
    later.tense = later.tense or earlier.tense
    if not later.window and reaches(Role.WINDOW, Role.RANGE):
        later.window = earlier.window
    if later.positive is None and reaches(*_RESULTS):
        later.positive = earlier.positive
    if earlier.ranges and earlier.analytes:
        return
    if earlier.leads_with(Role.RANGE) and not later.ranges and not earlier.age:
        later.leading = earlier.counted + later.leading  # "Two or more admissions or emergency visits".
    if len(earlier.mentions) > 1 and not has(later.tokens[:1], Role.DEGREE):
        shared = [Token(Role.DESCRIBING, text_of(earlier.tokens))]  # "Surgery for colitis or ulcers".
    elif earlier.mentions:
        # "Treatment for gout or asthma", and "antibiotics for cellulitis or pneumonia".
        shared = earlier.leading + [token for token in earlier.trailing if token.role in _PREPOSITIONS]
        shared += [token for token in earlier.trailing if _CAUSE.match(token.text)]
    else:
        shared = without(
            earlier.leading,
            Role.DESCRIBING,
            Role.WORD,
            Role.LABEL,
            Role.NUMBER,
            Role.ASK,
            Role.OTHER_PERSON,
            Role.ABNORMAL,
        )
        if later.has(Role.ALLERGY):
            shared = without(shared, Role.RELATION)  # "Contraindication or allergy to heparin".
    if _may_borrow_a_site(earlier, later):
        shared = [*shared, Token(Role.DESCRIBING, earlier.mentions[0].term.name.rpartition(" ")[0])]
    for name in (token for token in earlier.tokens if token.role is Role.TERM and _lacks_its_noun(token, later)):
        # "End-stage kidney or liver disease".
        shared = shared + [word for word in tokens_of(name.text.rpartition(" ")[0]) if word.role is Role.DEGREE]
    shared = [
        token
        for token in shared
        if token not in later.leading and _reaches(token, earlier, later, bool(first and token not in first))
    ]
    later.leading = (without(shared, Role.DEGREE) if has(later.leading, Role.DEGREE) else shared) + later.leading


def _may_borrow_a_site(earlier: Phrase, later: Phrase) -> bool:
    """As "oedema" does in "corneal scarring or oedema", where the first is an unlisted name."""
    is_unlisted = any(not one.term.known and " " in one.term.name for one in earlier.mentions[:1])
    is_a_symptom = any(one.term.symptom for one in later.mentions)
    return is_unlisted and is_a_symptom and " " not in later.text


def _lacks_its_noun(name: Token, later: Phrase) -> bool:
    noun = later.text.rpartition(" ")[2]
    return says("general_nouns", noun) and not says("general_nouns", name.text.rpartition(" ")[2])


def _reaches(word: Token, earlier: Phrase, later: Phrase, is_apart: bool) -> bool:
    """ "Neovascular glaucoma or uveitis" is about any uveitis."""
    names = [token.place for token in later.tokens if token.role is Role.TERM]
    if any(map(borrows_a_word, earlier.tokens + later.tokens)):
        return True
    if not names or word.role not in (Role.WORD, Role.LABEL, Role.DEGREE):
        return True
    if word.role is Role.DEGREE:
        return not is_apart or word.place.belongs_to(names[0]) > _DOUBTFUL
    if not word.place.is_modifier:
        return True
    if not any(mention.term.kind is one.term.kind for mention in later.mentions for one in earlier.mentions):
        return not earlier.mentions
    has_its_own = has(later.leading[:1], Role.WORD, Role.LABEL) and later.leading[0].place.is_modifier
    return not has_its_own and word.place.belongs_to(names[0]) > (_DOUBTFUL if is_apart else _OUT_OF_REACH)


def _share_backwards(earlier: Phrase, later: Phrase) -> None:
    if earlier.is_only_people:
        return
    starts_afresh = later.leads_with(*TENSES, Role.PERSON)
    ends_with_it = not (later.mentions and later.leads_with(Role.WINDOW))
    takes_a_window = not (earlier.window or earlier.ranges) and earlier.tense is not Tense.NOW
    if ends_with_it and takes_a_window and (earlier.has(Role.EVER) or not starts_afresh):
        earlier.window = later.window
    if starts_afresh:
        return
    if not has(without(later.tokens, Role.DEGREE)[:1], Role.ALLERGY):
        earlier.allergy |= later.allergy and not earlier.has(Role.TREATMENT)
    if later.allergy and any(is_listed(mention.term, "reactions") for mention in earlier.mentions):
        earlier.trailing += without(later.tokens, Role.ALLERGY)  # "Anaphylaxis or allergy to iron".
    if (
        len(earlier.tokens) == 1
        and has(later.tokens[1:2], Role.RELATION)
        and has(later.tokens[:1], Role.LABEL, Role.WORD)
    ):
        earlier.trailing += later.tokens[1:2]  # "Psychiatric or medical contraindication".
    if earlier.positive is None and not later.leads_with(*_RESULTS):
        earlier.positive = later.positive
    if earlier.ranges and later.ranges and _are_pressures(earlier.analytes + later.analytes):
        earlier.trailing = earlier.trailing or later.trailing  # As "despite treatment" is said of both.
    if not (earlier.ranges or earlier.has(Role.WINDOW) or (later.ranges and later.analytes)):
        described = [token for token in later.leading if token.role is Role.DESCRIBING and token in later.tokens]
        if later.has(Role.ASK) and not has(later.tokens[:1], Role.ASK):
            described = [token for token in later.tokens if token.role is Role.ASK]
        is_for_both = (
            later.ranges and later.mentions and not later.leads_with(Role.RANGE, Role.TREATMENT) and not later.age
        )
        periods = [token for token in later.tokens if is_for_both and token.role is Role.RANGE]
        trailing = later.trailing if _describes_both(earlier, later) else []
        if not earlier.trailing and (shared := described + trailing + periods):
            earlier.trailing = shared if earlier.mentions else [Token(Role.DESCRIBING, text_of(shared))]


def _share_results(phrases: list[Phrase]) -> None:
    """ "Negative for HIV and hepatitis B" does not ask for hepatitis B, though "and" shares nothing else."""
    if any(phrase.positive is False for phrase in phrases):
        for phrase in phrases:
            are_tested = ["infection" in terminology().lineage(mention.term) for mention in phrase.mentions]
            if phrase.positive is None and are_tested == [True] and not phrase.ranges and not phrase.has(*TENSES):
                phrase.positive = False
                phrase.trailing = [*phrase.trailing, Token(Role.WORD, "with the other results")]


def _share_kinship(phrases: list[Phrase]) -> None:
    """ "A first-degree relative with gout, asthma or severe eczema" is about that relative throughout."""
    kin = [token for phrase in phrases for token in phrase.leading if token.text.endswith("degree kin")]
    for phrase in phrases:
        if kin and phrase.family and kin[0] not in phrase.leading:
            phrase.leading = [kin[0], *phrase.leading]


def _are_pressures(analytes: list[Term]) -> bool:
    return {term.id for term in analytes} == set(rules("clinical")["panels"]["blood pressure"])


def _describes_both(earlier: Phrase, later: Phrase) -> bool:
    """Not in "stroke or surgery with a graft"."""
    kinds = [{one.term.kind for one in phrase.mentions} for phrase in (earlier, later)]
    if kinds[0] == {Kind.CONDITION} and kinds[1] and Kind.CONDITION not in kinds[1]:
        return any(re.match("that|which", token.text) for token in later.trailing)
    return True


def _share_sites(phrases: list[Phrase]) -> None:
    """ "Infection" is not every infection in "skin rash or infection", nor in "infection or scars of the arm"."""
    general = rules("clinical")["often_of_a_site"]
    before: Tokens = []
    for number, phrase in enumerate(phrases):
        if phrase.leading or phrase.trailing or [mention.term.id in general for mention in phrase.mentions] != [True]:
            own = without(phrase.tokens, *TENSES, Role.PERSON, Role.WINDOW)
            words = text_of(own).lower().split()
            is_unlisted = not any(one.term.known for one in phrase.mentions) and phrase.has(
                Role.WORD, Role.LABEL, Role.TERM
            )
            is_one_procedure = len(words) == 1 and [one.term.kind for one in phrase.mentions] == [Kind.PROCEDURE]
            if not is_one_procedure:  # "Vascular stenting, angioplasty or surgery".
                before = own if len(words) > 1 and (words[-1].removesuffix("s") in general or is_unlisted) else []
            continue
        rest = (token for later in phrases[number + 1 :] for token in later.leading[1:])
        after = [token for token in rest if _PLACE.search(token.lead) or token.text == "on"]
        names = (token for later in phrases[number + 1 :] for token in later.tokens if token.role is Role.TERM)
        after += [
            replace(name, role=Role.WORD) for name in names if not name.value.term.known and _SITED.search(name.text)
        ]
        beside = (
            token for other in phrases[max(0, number - 1) : number + 2] for token in other.leading + other.trailing
        )
        phrase.trailing = after + ([] if phrase.has(*TENSES) else before) or [
            one for one in beside if one.role is Role.WORD
        ]


def _share_nouns(phrases: list[Phrase]) -> None:
    """ "Sedative or alcohol abuse" does not rule out all who take a sedative."""
    noun: Tokens = []
    for phrase in reversed(phrases):
        last_word = text_of(without(phrase.tokens, Role.WINDOW, Role.GROUP)).lower().rpartition(" ")[2]
        if last_word in rules("clinical")["said_of_a_drug"]:
            noun = [] if phrase.leads_with(*TENSES, Role.PERSON) else [Token(Role.DEGREE, last_word)]
        elif [mention.term.kind for mention in phrase.mentions] == [Kind.MEDICATION] and not phrase.has(Role.TREATMENT):
            phrase.trailing = phrase.trailing or noun
        else:
            noun = []
