"""How far a member's words reach along a list: "severe", "of the knee", "that needs insulin".

Words that surely reach a neighbour become its qualifiers. Those that only may are withheld, and leave it doubted.
"""

import re
from dataclasses import replace
from itertools import takewhile

from ml.deepenroll.reading.grouping import tokens_of
from ml.deepenroll.reading.heads import is_a_link
from ml.deepenroll.reading.phrases import Neighbours, Phrase, borrows_a_word
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, position_of, text_of, without
from ml.deepenroll.rules import is_listed, needs_a_site, rules, says
from ml.language.terminology import Term
from ml.records import Kind

_ADJECTIVES = (Role.WORD, Role.LABEL, Role.DEGREE)
_PREPOSITIONS = (Role.FOR, Role.BEFORE, Role.SINCE)
_OF_ITS_OWN_MEMBER = (Role.DESCRIBING, Role.WORD, Role.LABEL, Role.NUMBER, Role.ASK, Role.OTHER_PERSON, Role.ABNORMAL)
_SHORT_LIST = 4
# The tagger's chance that a modifier belongs to a later name.
_OUT_OF_REACH, _DOUBTFUL, _LIKELY = 0.1, 0.3, 0.5


def lend_words(phrases: list[Phrase], neighbours: list[Neighbours]) -> None:
    # "Severe or unstable angina" is two phrases, and one first member.
    opening = list(takewhile(lambda one: one.mentions and one.mentions == phrases[0].mentions, phrases)) or phrases[:1]
    first = [token for phrase in opening for token in phrase.tokens]
    is_closed = False  # As the list is at the comma of "contraindication to MRI or CT, diabetes".
    for number, pair in enumerate(neighbours, start=1):
        _lend_forwards(pair, phrases, first, is_closed=is_closed)
        is_closed |= number >= len(opening) and pair.joiner is not Role.COMMA
    for pair in reversed(neighbours):
        _lend_backwards(pair)


def _choice_of_degrees(phrases: list[Phrase], last: Phrase) -> Token | None:
    """ "Severe or uncontrolled", from the phrases that "severe or uncontrolled gout" was cut into."""
    twins = [one for one in phrases if one.names and one.names[:1] == last.names[:1]]
    degrees = [[word for word in one.leading if word.role is Role.DEGREE] for one in twins]
    if len(twins) < 2 or twins[-1] is not last or any(len(own) != 1 for own in degrees):
        return None
    return replace(degrees[-1][0], text=" or ".join(own[0].text for own in degrees))


def _lend_forwards(pair: Neighbours, phrases: list[Phrase], first: Tokens, *, is_closed: bool) -> None:
    """Past a comma, only the words of the `first` member are likely to be meant for the whole list."""
    earlier, later, joiner = pair
    if not later.goes_on_from(earlier) or (earlier.ranges and earlier.analytes) or _is_apart(earlier, later):
        return
    if earlier.leads_with(Role.RANGE) and not later.ranges and not earlier.age:
        later.leading = earlier.counted + later.leading  # "Two or more admissions or emergency visits".
    are_organs = _is_an_organ(earlier) and _is_an_organ(later)
    is_a_new_item = joiner is Role.COMMA and not are_organs
    choice = _choice_of_degrees(phrases, earlier)
    sure: Tokens = []
    for word in _offered(earlier, later):
        if word in later.leading or not _may_reach(word, pair, is_far=is_a_new_item and word not in first):
            continue
        is_near = word not in earlier.withheld_before and not (is_a_new_item and (is_closed or word not in first))
        is_whole = are_organs or (word in first and (not is_a_new_item or len(phrases) <= _SHORT_LIST))
        if (is_near and _surely_reaches(word, pair, is_whole=is_whole)) or later.is_tested:
            sure.append(choice if choice and word.role is Role.DEGREE else word)
            first += sure[-1:] if word in first else []  # A choice of degrees goes on in the word's place.
        else:
            later.withheld_before.append(word)
    has_no_degree = has(later.leading, Role.DEGREE) or (later.positive is not None and not earlier.is_tested)
    later.leading = (without(sure, Role.DEGREE, Role.RECENT) if has_no_degree else sure) + later.leading


def _offered(earlier: Phrase, later: Phrase) -> Tokens:
    if not earlier.mentions:
        words = without(earlier.leading, *_OF_ITS_OWN_MEMBER) + earlier.withheld_before
        is_its_own = later.has(Role.ALLERGY) or earlier.has(Role.DESCRIBING)  # "Contraindication or allergy to".
        return without(words, Role.RELATION) if is_its_own else words
    # The later may go on with what ends the earlier, as in "pain after surgery or injury".
    ending = [token for token in earlier.trailing if token.role in _PREPOSITIONS or _takes_a_list(token)]
    is_elided = _took_its_noun(earlier, later) and later.names[0].text.endswith(earlier.names[0].text)
    own = earlier.leading[-1:] if is_elided else []  # The first of "hip or ankle pain".
    words = earlier.withheld_before + [word for word in earlier.leading if word not in own] + ending
    if _may_borrow_a_site(earlier, later):
        words.append(Token(Role.DESCRIBING, earlier.mentions[0].term.name.rpartition(" ")[0]))
    for name in (token for token in earlier.tokens if token.role is Role.TERM and _lacks_its_noun(token, later)):
        # "End-stage kidney or liver disease".
        words += [word for word in tokens_of(name.text.rpartition(" ")[0]) if word.role is Role.DEGREE]
    return words


def _takes_a_list(token: Token) -> bool:
    return token.role is Role.DESCRIBING and (token.value is not None or token.is_a_cause)


def _may_borrow_a_site(earlier: Phrase, later: Phrase) -> bool:
    """As "oedema" does in "corneal scarring or oedema", where the first is an unlisted name."""
    is_unlisted = any(not one.term.known and " " in one.term.name for one in earlier.mentions[:1])
    is_a_symptom = any(one.term.symptom for one in later.mentions)
    return is_unlisted and is_a_symptom and " " not in later.text


def _lacks_its_noun(name: Token, later: Phrase) -> bool:
    noun = later.text.rpartition(" ")[2]
    return says("general_nouns", noun) and not says("general_nouns", name.text.rpartition(" ")[2])


def _may_reach(word: Token, pair: Neighbours, *, is_far: bool) -> bool:
    """ "Neovascular glaucoma or uveitis" is about any uveitis."""
    earlier, later, _ = pair
    if not later.mentions or word.role not in _ADJECTIVES or _share_a_noun(earlier, later):
        return True
    if word.role is Role.DEGREE:
        return not is_far or _chance(word, later) > _DOUBTFUL
    if not word.place.is_modifier:
        return True
    if not _are_of_a_kind(earlier, later):
        return not earlier.mentions
    has_its_own = has(later.leading[:1], Role.WORD, Role.LABEL) and later.leading[0].place.is_modifier
    return not has_its_own and _chance(word, later) > (_DOUBTFUL if is_far else _OUT_OF_REACH)


def _surely_reaches(word: Token, pair: Neighbours, *, is_whole: bool) -> bool:
    """`is_whole` says that the list is short or even enough for a word of degree to cover all of it."""
    earlier, later, joiner = pair
    is_said_again = earlier.mentions and _terms(earlier) == _terms(later) and not _took_its_noun(earlier, later)
    if word in earlier.trailing or (is_said_again and later.leading):
        return False
    if joiner is Role.COMMA and word.role is not Role.DEGREE and word.place.is_modifier and not _governs(word, earlier):
        return any(map(borrows_a_word, earlier.names)) or _took_its_noun(earlier, later)
    if not later.mentions or word.role not in _ADJECTIVES or _governs(word, earlier) or _share_a_noun(earlier, later):
        return True
    if earlier.mentions and not _are_of_a_kind(earlier, later):
        return False
    if word.role is Role.DEGREE:
        is_gradable = bool(word.value) or says("of_a_whole_list", word.text.rpartition(" or ")[2])
        return (is_gradable and is_whole) or _chance(word, later) > _LIKELY
    is_bare = not later.leading and not any(" " in name.text for name in later.names)
    return is_bare and (_needs_a_site(later) or _chance(word, later) > _LIKELY)


def _governs(word: Token, phrase: Phrase) -> bool:
    """As "symptoms" does in "symptoms of gout or arthritis"."""
    if word not in phrase.tokens:
        return word.role is not Role.DEGREE and not word.place.is_modifier  # It has come this far.
    rest = phrase.tokens[phrase.tokens.index(word) + 1 : (position_of(phrase.tokens, Role.TERM) or 0) + 1]
    return any(
        is_a_link(token) or token.lead.startswith("of") or token.role in (Role.TO, Role.RELATION, Role.ALLERGY)
        for token in rest
    )


def _lend_backwards(pair: Neighbours) -> None:
    earlier, later, _ = pair
    if earlier.is_only_people or later.starts_afresh or _is_apart(earlier, later):
        return
    if later.allergy and any(is_listed(mention.term, "reactions") for mention in earlier.mentions):
        earlier.trailing += without(later.tokens, Role.ALLERGY)  # "Anaphylaxis or allergy to iron".
    is_an_adjective = len(earlier.tokens) == 1 and has(later.tokens[:1], Role.LABEL, Role.WORD)
    if is_an_adjective and has(later.tokens[1:2], Role.RELATION):
        earlier.trailing += later.tokens[1:2]  # "Psychiatric or medical contraindication".
    if earlier.ranges and later.ranges and _are_pressures(earlier.analytes + later.analytes):
        earlier.trailing = earlier.trailing or later.trailing  # As "despite treatment" is said of both.
    if earlier.ranges or earlier.trailing or earlier.has(Role.WINDOW) or (later.ranges and later.analytes):
        return
    ending = _ending(earlier, later)
    if any(is_listed(one.term, "stand_alone") for one in earlier.mentions):
        ending = without(ending, Role.ASK)  # Whoever is pregnant now is so "during the study".
    if ending and not earlier.mentions:
        earlier.trailing = [Token(Role.DESCRIBING, text_of(ending))]
    elif ending and (earlier.is_tested or _surely_reaches_back(ending[0], pair)):
        earlier.trailing = ending
    else:
        earlier.withheld_after = ending or later.withheld_after


def _ending(earlier: Phrase, later: Phrase) -> Tokens:
    """The later member's last words. Those of "stroke or surgery with a graft" are its own."""
    words = [token for token in later.leading if token.role is Role.DESCRIBING and token in later.tokens]
    if later.has(Role.ASK) and not has(later.tokens[:1], Role.ASK):
        words = [token for token in later.tokens if token.role is Role.ASK]
    is_a_treatment = _kinds(earlier) == {Kind.CONDITION} and later.mentions and Kind.CONDITION not in _kinds(later)
    if not is_a_treatment or any(re.match("that|which", token.text) for token in later.trailing):
        words += later.trailing
    if later.ranges and later.mentions and not later.leads_with(Role.RANGE, Role.TREATMENT) and not later.age:
        words += [token for token in later.tokens if token.role is Role.RANGE]
    return words


def _surely_reaches_back(word: Token, pair: Neighbours) -> bool:
    earlier, later, joiner = pair
    if _share_a_noun(earlier, later):
        return True
    if word.role is Role.ASK:
        return word.text.lower().startswith(("during", "throughout"))
    if not _are_of_a_kind(earlier, later) or (later.has_other and word.role is Role.DESCRIBING):
        return word.role is Role.DESCRIBING and _is_an_organ(earlier) and not later.mentions
    is_a_treatment = Kind.CONDITION not in _kinds(earlier)
    if word.role in (Role.DESCRIBING, Role.RANGE, *_PREPOSITIONS) and not says("links", word.text.partition(" ")[0]):
        return is_a_treatment or _is_an_organ(earlier) or _needs_a_site(earlier) or joiner is not Role.COMMA
    if word.lead or word.role is not Role.WORD:
        return is_a_treatment or _needs_a_site(earlier)
    return is_a_treatment and len(earlier.tokens) == 1  # "Warfarin or heparin monotherapy".


def _is_apart(earlier: Phrase, later: Phrase) -> bool:
    """Pregnancy takes no words from an illness beside it, nor gives it any."""
    states = [[is_listed(one.term, "stand_alone") for one in side.mentions] for side in (earlier, later)]
    return any(states[0]) != any(states[1]) and not earlier.has(Role.RELATION) and not later.family


def _chance(word: Token, later: Phrase) -> float:
    return word.place.belongs_to(later.names[0].place) if later.names else 1


def _terms(phrase: Phrase) -> list[Term]:
    return [mention.term for mention in phrase.mentions]


def _kinds(phrase: Phrase) -> set[Kind]:
    return {mention.term.kind for mention in phrase.mentions}


def _are_of_a_kind(earlier: Phrase, later: Phrase) -> bool:
    return not _kinds(earlier).isdisjoint(_kinds(later))


def _took_its_noun(earlier: Phrase, later: Phrase) -> bool:
    """Whether `members` gave the earlier the later's name."""
    return bool(earlier.names and later.names) and earlier.names[0].place.end == later.names[0].place.end


def _share_a_noun(earlier: Phrase, later: Phrase) -> bool:
    """As in "liver or kidney disease"."""
    return _took_its_noun(earlier, later) or any(map(borrows_a_word, earlier.names + later.names))


def _is_an_organ(phrase: Phrase) -> bool:
    return any(one.term.broad or says("general_nouns", one.term.name.rpartition(" ")[2]) for one in phrase.mentions)


def _needs_a_site(phrase: Phrase) -> bool:
    terms = [] if has(phrase.leading, Role.WORD) else _terms(phrase)
    return any(needs_a_site(term) or (not term.known and " " not in term.name) for term in terms)


def _are_pressures(analytes: list[Term]) -> bool:
    return {term.id for term in analytes} == set(rules("clinical")["panels"]["blood pressure"])
