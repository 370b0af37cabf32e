"""Signs that a habit, an illness or a treatment is over, which depend on what it is. `negation` reads the others."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from ml.language.datafiles import any_of, listed, settings
from ml.language.negation import Context, context_of
from ml.language.terminology import Mention, Term, terminology
from ml.language.times import Time, before

_WORDING = settings("notes")
_COURSE_MONTHS = 3

_OVER = re.compile(rf"\b{any_of(listed(_WORDING['over']))}\b", re.I)
_NOT_THE_USUAL_AMOUNT = re.compile(_WORDING["not_the_usual_amount"])
_IN_THE_PAST_TENSE = re.compile(_WORDING["in_the_past_tense"])
_SOBER = re.compile(_WORDING["sober"])
_SWITCHED_TO = re.compile(_WORDING["switched_to"])


def may_be_left_behind(term: Term) -> bool:
    """Whether a note's "history of" it is kept apart from having it now. That of other lasting illnesses is not."""
    return _is_under(term, "left_behind")


def tells_of_the_past(sentence: str) -> bool:
    return bool(_OVER.search(sentence))


def gives_the_usual_amount(sentence: str) -> bool:
    """Of a habit, as "smoked a pack a day" and "up to three beers a day" do not."""
    return not (tells_of_the_past(sentence) or _NOT_THE_USUAL_AMOUNT.search(sentence))


def with_sobriety(context: Context, sentence: str, mention: Mention, mentions: Sequence[Mention]) -> Context:
    """ "Sober for ten years" ends an addiction wherever it stands in the sentence."""
    if context.negated or not _is_under(mention.term, "addictions"):
        return context
    said = (context_of(sentence, *words.span()) for words in _SOBER.finditer(sentence))
    if all(one.negated or one.hypothetical for one in said):
        return context
    may_be_of_another = any(one != mention and _is_under(one.term, "addictions") for one in mentions)
    return replace(
        context, ended=True, uncertain=context.uncertain or may_be_of_another or "relaps" in sentence.lower()
    )


def may_have_moved_on(sentence: str, drug: Mention, time: Time | None, written: date) -> bool:
    """A drug before "switched to" may be the old one, and a course that was once begun may be long over."""
    if _SWITCHED_TO.search(sentence, drug.end):
        return True
    if not _is_under(drug.term, "given_in_courses"):
        return False
    if time and not time.lasting:
        return time.days.latest < before(written, _COURSE_MONTHS, "months")
    return bool(_IN_THE_PAST_TENSE.search(sentence, 0, drug.start))


def _is_under(term: Term, list_name: str) -> bool:
    return not terminology().lineage(term).isdisjoint(_WORDING[list_name])
