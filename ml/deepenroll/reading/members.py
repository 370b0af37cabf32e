"""Cut a list into its members, so that each names one thing in full."""

import re
from dataclasses import replace

from ml.deepenroll.reading.grouping import tokens_of
from ml.deepenroll.reading.heads import is_a_link, with_one_head
from ml.deepenroll.reading.phrases import PEOPLE, SEXES, TENSES, names_a_value
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, position_of, roles_of, text_of, without
from ml.deepenroll.reading.unlisted import with_tagged_name, with_untagged_name
from ml.deepenroll.rules import is_a_study, says
from ml.records import Kind

JOINERS = (Role.COMMA, Role.AND, Role.OR, Role.SLASH)
_MODIFIERS = (*TENSES, Role.DEGREE, Role.RECENT, Role.BEGAN, Role.TREATMENT, Role.ALLERGY, Role.PERSON, Role.WINDOW)
_AFTERTHOUGHTS = (Role.DESCRIBING, Role.FOR, Role.WINDOW, Role.GROUP, Role.BEFORE)
_ADJECTIVES = (Role.DEGREE, Role.RECENT, *TENSES)
_ADJECTIVE = re.compile("(?:al|ic|ary|ory|ive|ous|ar|ine|ac)$")
_OF_AN_ORGAN = re.compile(r"\b(disease|disorder|dysfunction|impairment|cancer|surgery)s? of\b", re.I)
_WRITTEN = {Role.COMMA: ",", Role.AND: "and", Role.OR: "or", Role.SLASH: "/"}
_STANDS_ALONE = (Role.TERM, Role.RANGE, Role.ASK, Role.AGE, Role.HEALTHY, Role.OTHER_PERSON, *PEOPLE)

Member = tuple[Role, Tokens]  # With the word that joins it to the one before.


def members_of(tokens: Tokens) -> list[Member]:
    members = _with_heads_repeated(_with_organs_named(_members(tokens)))
    members = _with_fragments_attached([(joiner, with_tagged_name(run)) for joiner, run in members])
    return [(joiner, with_one_head(with_untagged_name(run))) for joiner, run in members]


def _members(tokens: Tokens) -> list[Member]:
    members: list[Member] = [(Role.COMMA, [])]
    for position, token in enumerate(tokens):
        joiner, run = members[-1]
        token = replace(token, role=Role.COMMA) if token.role is Role.SEMICOLON else token
        if token.role in JOINERS and not run:
            members[-1] = (joiner if token.role is Role.COMMA else token.role), run
        elif token.role in JOINERS:
            members.append((token.role, []))
        elif _starts_another_threshold(run, token, tokens[position + 1 : position + 2]):
            members.append((Role.COMMA, [token]))
        else:
            run.append(token)
    return [(joiner, run) for joiner, run in members if without(run, Role.PERSON)]


def _starts_another_threshold(run: Tokens, token: Token, after: Tokens) -> bool:
    """As when the commas are missing from "ALT < 80 AST < 80" or "men > 450 women > 470"."""
    if not has(run, Role.RANGE):
        return False
    if token.role is Role.RANGE:
        return has(run[-1:], *SEXES)
    follows_a_threshold = has(run[-1:], Role.RANGE) and any(map(names_a_value, run)) and not token.lead
    if follows_a_threshold and names_a_value(token) and token.text[:1].isupper() and has(after, *JOINERS, Role.NORMAL):
        return True
    return (names_a_value(token) or (token.role in SEXES and has(run, *SEXES))) and has(after, Role.RANGE)


def _with_organs_named(members: list[Member]) -> list[Member]:
    """ "Disease of the liver, kidney or immune system" goes on with a disease of each."""
    named, noun = [], ""
    for joiner, run in members:
        site = run[: position_of(run, *_AFTERTHOUGHTS)]
        organ = re.sub(r" (?:system|tract)s?\Z", "", text_of(site))
        name = tokens_of(f"{organ} {noun}") if noun and site and not without(site, Role.WORD, Role.LABEL) else []
        if roles_of(name) == [Role.TERM]:
            run = [replace(name[0], place=site[0].place), *run[len(site) :]]
        elif found := _OF_AN_ORGAN.search(text_of(run)):
            noun = found[1]
        elif has(run, Role.TERM):
            noun = ""
        named.append((joiner, run))
    return named


def _with_heads_repeated(members: list[Member]) -> list[Member]:
    """ "Severe or unstable angina" is two members, as is "metabolic, renal or hepatic disease" three."""
    whole, is_a_choice = members[-1:], False
    noun = _general_noun(members[-1][1]) if members else []
    for joiner, run in reversed(members[:-1]):
        later_joiner, later = whole[0]
        is_a_choice = later_joiner in (Role.OR, Role.SLASH) or (later_joiner is Role.COMMA and is_a_choice)
        is_short = len(without(run, *_MODIFIERS)) <= 2 and not has(run, Role.RANGE, Role.DESCRIBING)
        is_an_adjective = (
            has(run[-1:], Role.WORD, Role.LABEL) and _ADJECTIVE.search(run[-1].text) and not has(run, Role.TERM)
        )
        head = noun if noun and is_an_adjective else _head_for(run, later, is_a_choice=is_a_choice)
        noun = _general_noun(run) or (noun if is_short else [])
        if numbered := _numbered_alike(run, later) or _named_alike(run, later):
            run = numbered
        elif head and head[0].text == run[-1].text:
            pass
        elif head and not has(run[-1:], *_ADJECTIVES, Role.ABNORMAL):
            own = len(run) - 1
            run = [*run[:own], *_read_together(run[own:], head)]
        elif head:
            run = run + head
        whole.insert(0, (joiner, run))
    return whole


def _general_noun(run: Tokens) -> Tokens:
    """The "disorder" of "immune disorder that needs treatment"."""
    names = [
        token for token in run[: position_of(run, Role.DESCRIBING)] if token.role in (Role.TERM, Role.LABEL, Role.WORD)
    ]
    noun = names[-1].text.rpartition(" ")[2] if names else ""
    return [replace(names[-1], role=Role.LABEL, text=noun, value=None, lead="")] if says("general_nouns", noun) else []


def _numbered_alike(run: Tokens, later: Tokens) -> Tokens:
    """ "Type 1", before "or type 2 diabetes"."""
    if roles_of(run[-2:]) != [Role.WORD, Role.NUMBER] or not has(later[:1], Role.TERM):
        return []
    name = tokens_of(" ".join([text_of(run[-2:]), *later[0].text.replace("-", " ").split()[2:]]))
    return [*run[:-2], *name] if roles_of(name) == [Role.TERM] else []


def _named_alike(run: Tokens, later: Tokens) -> Tokens:
    """ "Bleeding", before "or clotting disorder", is a bleeding disorder."""
    if has(run[-1:], Role.TERM) and is_a_study(run[-1].value.term) and "abnormalit" in text_of(later):
        return [*run, Token(Role.WORD, "abnormality")]  # "ECG or laboratory abnormalities".
    noun = _general_noun(later[:1]) if has(run[-1:], Role.TERM) and " " not in run[-1].text else []
    is_an_illness = noun and noun[0].text.startswith(("disorder", "disease", "condition", "illness"))
    name = _read_together(run[-1:], [replace(noun[0], text="disorder")]) if is_an_illness else []
    return [*run[:-1], *name] if len(name) == 1 else []


def _head_for(run: Tokens, later: Tokens, *, is_a_choice: bool) -> Tokens:
    """What a member that ends in an adjective leaves unsaid: all that follows the next member's adjective."""
    if has(run, Role.TERM, Role.RANGE, Role.ASK, Role.DESCRIBING):
        return []
    if has(run[-1:], Role.ABNORMAL) and has(later[:1], Role.ABNORMAL):
        return later[1:] if is_a_choice else []  # "Low or high potassium".
    if has(run[-1:], *_ADJECTIVES):
        rest = later[1:] if has(later[:1], *_ADJECTIVES) else []
        if has(later[:1], Role.TERM) and has(name := tokens_of(later[0].text.partition(" ")[2]), Role.TERM):
            # The next adjective is part of a term: "oral or inhaled steroids".
            starts_with_one = has(tokens_of(later[0].text.partition(" ")[0]), Role.DEGREE) and has(
                run[-1:], Role.DEGREE
            )
            rest = [replace(one, place=later[0].place) for one in name] + later[1:] if starts_with_one else []
        return rest if is_a_choice and without(rest, *_MODIFIERS) else []
    if not has(run[-1:], Role.WORD, Role.LABEL) or not has(later[:1], Role.WORD, Role.LABEL, Role.TERM):
        return []
    first = later[0]
    noun = first.text.rpartition(" ")[2]
    if first.role is Role.TERM and noun != first.text and run[-1].place.tags("Modifier"):
        return [replace(first, role=Role.WORD, text=noun, value=None, lead=""), *later[1:]]
    is_named_next = has(later[1:2], Role.WORD, Role.LABEL, Role.TERM) and not later[1].lead
    is_parallel = is_named_next and (first.place.tags("Modifier") or says("general_nouns", later[1].text))
    return later[1:] if is_parallel and run[-1].place.tags("Modifier") else []


def _read_together(adjective: Tokens, head: Tokens) -> Tokens:
    """The two may make a term that neither is by itself."""
    together = tokens_of(text_of([*adjective, head[0]]))
    if len(together) == 1 and together[0].role is Role.TERM:
        return [replace(together[0], lead=adjective[0].lead, place=head[0].place), *head[1:]]
    return [replace(adjective[0], role=Role.WORD), *head]


def _with_fragments_attached(members: list[Member]) -> list[Member]:
    """Put "severe" back with the "and chronic pain" after it, and ", poorly controlled" with what came before."""
    held = members[:1]
    for number, (joiner, run) in enumerate(members[1:], start=2):
        before = held[-1][1]
        is_afterthought = _is_an_afterthought(before, run)
        is_its_value = _is_the_value_of(before, run)
        is_last_word = not any(without(later, *_MODIFIERS) for _, later in members[number - 1 :])
        if _restates_its_noun(before, run):
            before += run[1:]
        elif _is_another_reason(before, run) and (
            joiner is not Role.COMMA or (len(held) == 1 and members[-1][0] is not Role.COMMA)
        ):
            before += [replace(run[0], lead=f"{_WRITTEN[joiner]} {run[0].lead}".strip()), *run[1:]]
        elif _leads_in(before, joiner, run) or is_afterthought or is_its_value or is_last_word or _runs_on(before, run):
            word = _WRITTEN[joiner] if joiner in (Role.AND, Role.OR) else ""
            before += [replace(run[0], lead=f"{word} {run[0].lead}".strip()), *run[1:]]
        else:
            held.append((joiner, run))
    return held


def _is_an_afterthought(before: Tokens, run: Tokens) -> bool:
    if has(run, Role.OPINION) and not has(run, *_STANDS_ALONE, Role.LABEL):
        return True
    if has(run[:1], Role.SINCE) and run[0].text.lower() == "after":
        return any(map(names_a_value, before)) or not has(run, Role.TERM)
    return has(run[:1], *_AFTERTHOUGHTS) and not has(run, Role.RANGE, *SEXES)


def _restates_its_noun(before: Tokens, run: Tokens) -> bool:
    """As in "alcohol abuse or dependence" and "eye disease or condition"."""
    is_general = says("general_nouns", run[0].text) and run[0].role is Role.LABEL and not run[0].lead
    if is_general and _general_noun(before[-1:]) and not has(run[1:2], Role.TERM, Role.WORD, Role.LABEL):
        return True
    return has(before, Role.TERM) and says("restates_misuse", run[0].text) and not has(run[1:], Role.TERM)


def _is_another_reason(before: Tokens, run: Tokens) -> bool:
    """As the last is in "antibiotics for cellulitis or pneumonia", and in "effusion on X-ray or CT"."""
    at = position_of(before, Role.TERM)
    if at is not None and at < len(before) - 1 and not without(run, Role.TERM, Role.WORD, Role.WINDOW):
        names = [token.value.term for token in (before[-1], *run) if token.role is Role.TERM]
        if len(names) == 2 and has(before[-1:], Role.TERM) and all(map(is_a_study, names)):
            return True
    if at is None or before[at].value.term.kind not in (Kind.MEDICATION, Kind.PROCEDURE):
        return False
    reason = before[at + 1 :]
    is_open = has(reason, Role.FOR) and any(map(is_a_link, reason[:-1])) and has(reason[-1:], Role.TERM, Role.WORD)
    kinds = {token.value.term.kind for token in run if token.role is Role.TERM}
    is_bare = not without(run, Role.TERM, Role.WORD, Role.DEGREE, Role.WINDOW)
    return is_open and is_bare and kinds == {Kind.CONDITION} and not has(reason, Role.WINDOW)


def _is_the_value_of(before: Tokens, run: Tokens) -> bool:
    """As in "creatinine, under 2" and "stroke, at least twice"."""
    if not has(run[:1], Role.RANGE) or has(before, Role.RANGE):
        return False
    named = without(before[: position_of(before, Role.SINCE, Role.GROUP)], Role.WINDOW)[-1:]
    return any(map(names_a_value, named + before[-1:])) or (
        has(before[-1:], Role.TERM) and run[0].place.use == "Minimum-Count"
    )


def _leads_in(before: Tokens, joiner: Role, run: Tokens) -> bool:
    said = without(before, *_MODIFIERS)
    is_adjective = len(said) == 1 and said[0].role is Role.WORD and joiner is not Role.COMMA
    if roles_of(said) == [Role.ABNORMAL] and joiner is Role.AND:
        return True  # "Abnormal and clinically significant".
    is_a_noun = joiner is Role.COMMA and has(before, Role.ALLERGY) and has(before[-1:], Role.TREATMENT)
    return (not said and not is_a_noun) or (is_adjective and has(run[:1], Role.WORD) and has(run, Role.TERM))


def _runs_on(before: Tokens, run: Tokens) -> bool:
    """Words that name nothing go on with the description before them: "cancer of the lip, gum or palate"."""
    described = before[(position_of(before, Role.TERM) or 0) + 1 :] if has(before, Role.TERM) else []
    if has(run, Role.WINDOW) or not has(described, Role.WORD, Role.FOR):
        return False
    return not has(run, *_STANDS_ALONE, Role.LABEL)
