"""What a bare member of a list borrows from the others, however far off: a relative, a site or a noun."""

import re
from dataclasses import replace

from ml.deepenroll.reading.phrases import TENSES, Phrase
from ml.deepenroll.reading.tokens import Role, Token, Tokens, text_of, without
from ml.deepenroll.rules import rules
from ml.records import Kind

_SITED = re.compile(r" (?:of|in|at|on) ")
_CAUSED = re.compile(r"(?<=\w[ -])(?:induced|associated) \w+", re.I)
_PLACE = re.compile(r"\b(?:of|in|at)\b")


def complete_bare_members(phrases: list[Phrase]) -> None:
    _share_kinship(phrases)
    _share_sites(phrases)
    _share_nouns(phrases)


def _share_kinship(phrases: list[Phrase]) -> None:
    """ "A first-degree relative with gout, asthma or severe eczema" is about that relative throughout."""
    kin = [token for phrase in phrases for token in phrase.leading if token.text.endswith("degree kin")]
    for phrase in phrases:
        if kin and phrase.family and kin[0] not in phrase.leading:
            phrase.leading = [kin[0], *phrase.leading]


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
                is_sited = len(words) > 1 and words[-1].removesuffix("s") in general
                site = [Token(Role.WORD, " ".join(words[:-1]))]
                before = site if is_sited else own if len(words) > 1 and is_unlisted else []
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
        # Trauma may be major in "major surgery or trauma", but radiotherapy never is.
        is_a_procedure = phrase.mentions[0].term.kind is Kind.PROCEDURE
        is_apart = phrase.has(*TENSES) or phrase.has_other or (text_of(before) == "major" and is_a_procedure)
        phrase.trailing = after + ([] if is_apart else before) or [one for one in beside if one.role is Role.WORD]


def _share_nouns(phrases: list[Phrase]) -> None:
    """ "Sedative or alcohol abuse" and "sedative or opioid-induced coma" do not rule out all who take a sedative."""
    noun: Tokens = []
    for phrase in reversed(phrases):
        last_word = text_of(without(phrase.tokens, Role.WINDOW, Role.GROUP)).lower().rpartition(" ")[2]
        if last_word in rules("clinical")["said_of_a_drug"]:
            noun = [] if phrase.leads_with(*TENSES, Role.PERSON) else [Token(Role.DEGREE, last_word)]
        elif caused := _CAUSED.search(phrase.text):
            noun = [Token(Role.WORD, caused[0])]
        elif [mention.term.kind for mention in phrase.mentions] == [Kind.MEDICATION] and not phrase.has(
            Role.TREATMENT, Role.ALLERGY
        ):
            phrase.trailing = phrase.trailing or noun
        else:
            noun = []
    if (opening := phrases[0].text.lower().partition(" of ")[0]) in rules("clinical")["said_of_a_drug"]:
        for phrase in phrases[1:]:  # "Abuse of alcohol or sedatives".
            if [mention.term.kind for mention in phrase.mentions] == [Kind.MEDICATION] and not phrase.leading:
                phrase.leading = [Token(Role.DEGREE, opening)]
