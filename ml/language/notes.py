"""Turn a free-text note into facts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache

from ml.language.allergies import ALLERGIC_TO, NO_ALLERGIES, is_an_allergen
from ml.language.datafiles import any_of, listed, settings
from ml.language.dating import time_of
from ml.language.demographics import born_in, sex_in
from ml.language.descriptions import qualifiers_of
from ml.language.endings import (
    gives_the_usual_amount,
    may_be_left_behind,
    may_have_moved_on,
    tells_of_the_past,
    with_sobriety,
)
from ml.language.negation import Context, context_of
from ml.language.resolving import route_in, specimen_in
from ml.language.sections import PRESENT, sentences_in_sections
from ml.language.shorthand import denied_by_normal, dose_after, none_at_all, shorthand_values, with_shorthand
from ml.language.terminology import Mention, Term, Terminology, terminology
from ml.language.times import Time, before, times_in
from ml.language.units import convert
from ml.language.values import Value, values_in
from ml.language.words import with_plain_letters
from ml.records import Code, Concept, Days, Fact, Kind, Quantity, Sex, Status, Subject, System

SENTENCE = Concept(Kind.NOTE, "Note")

_WORDING = settings("notes")
_CHILDHOOD_YEARS = 9
_FERTILE_YEARS = 14  # A gestational age in a younger patient's note is their own, at birth.
_TERM_WEEKS = 37
_CHRONIC_MONTHS = 3
_PRESENTING_DAYS = 14  # What a patient presents with, undated, is taken to have begun within this time.

_PLAIN = str.maketrans("\u00a0\u2009\u202f\u2010\u2011", "   --")
_ONGOING = re.compile(rf"\b{any_of(listed(_WORDING['ongoing']))} (?:\w+ )?\Z", re.I)
_DENIAL = re.compile(rf"\b{any_of(_WORDING['denials'])}\b", re.I)
_BORN_AT = re.compile(r"\bborn (?:\w+ ){0,4}at \d", re.I)


@dataclass(frozen=True)
class Note:
    facts: tuple[Fact, ...]
    sex: Sex
    born: Days | None


def read_note(text: str, *, patient: str, written: date, source: str = "", visit: str = "") -> Note:
    """A fact for each sentence, followed by one for each finding, drug, procedure, allergy and value in it.

    A denial with no `start` is for all time ("no history of asthma"); one with a `start` is for that day.
    """
    text = text.translate(_PLAIN)
    born, sex = born_in(with_plain_letters(text), written), sex_in(with_plain_letters(text))
    facts: list[Fact] = []
    for sentence, section in sentences_in_sections(text):
        blank = Fact(patient, SENTENCE, recorded=written, quote=sentence, source=source, visit=visit)
        facts += [blank, *dict.fromkeys(_Sentence(blank, section, written, born).facts())]
    return Note(tuple(facts), sex, born)


@lru_cache(20_000)  # A patient's notes repeat their sentences.
def _mentions(terms: Terminology, sentence: str, *, allergens: bool) -> tuple[Mention, ...]:
    return tuple(with_shorthand(sentence, terms.mentions(sentence, allergens=allergens)))


class _Sentence:
    def __init__(self, blank: Fact, section: str, written: date, born: Days | None) -> None:
        self.blank, self.section, self.written = blank, section, written
        self.text = with_plain_letters(blank.quote)
        self.is_of_a_child = bool(born and born.earliest > before(written, _CHILDHOOD_YEARS, "years"))
        self.is_of_an_adult = bool(born and born.latest < before(written, _FERTILE_YEARS, "years"))
        self.mentions = _mentions(terminology(), self.text, allergens=section == "allergy")
        self.times = times_in(self.text, written, born) if self.mentions else []

    def facts(self) -> Iterator[Fact]:
        named = values_in(self.text, self.mentions)
        terms = {value.term for value in named}
        for value in (*named, *(value for value in shorthand_values(self.text) if value.term not in terms)):
            if result := self._result(value):
                yield from (result, *_shown_by(result, value.term), *_equivalent(result, value.term))
                yield from self._shown_by_gestation(result, value.term)
        yield from (self._blanket_denial(term, found) for term, found in none_at_all(self.text))
        for term, found in denied_by_normal(self.text):
            if self._context(*found.span()) == Context():  # Not "was normal last year" or "no longer normal".
                yield self._denial(term, found)
        denials = list(_DENIAL.finditer(self.text))
        for denial in denials:
            yield self._denial(terminology()[_WORDING["denials"][denial[0].lower()]], denial)
        taken = [*((value.start, value.end) for value in named), *(denial.span() for denial in denials)]
        for mention in self.mentions:
            if any(start <= mention.start < end for start, end in taken):
                continue
            is_allergy = is_an_allergen(self.text, mention, under_a_heading=self.section == "allergy")
            if fact := self._allergy(mention) if is_allergy else self._finding(mention):
                yield fact
        if NO_ALLERGIES.search(self.text):
            yield replace(self.blank, concept=_concept(terminology()["any drug"]), status=Status.ABSENT)

    def _context(self, start: int, end: int) -> Context:
        context = context_of(self.text, start, end)
        if self.section in ("family", "historical", "uncertain"):
            context = replace(context, **{self.section: True})
        is_the_mothers = self.is_of_a_child and "maternal" in self._words_before(start)[-2:]
        return replace(context, family=True) if is_the_mothers else context

    def _about(self, concept: Concept, context: Context) -> Fact:
        subject = Subject.FAMILY if context.family else Subject.PATIENT
        return replace(self.blank, concept=concept, certain=not context.uncertain, subject=subject)

    def _result(self, value: Value) -> Fact | None:
        context = self._context(value.start, value.end)
        if context.hypothetical or (context.negated and value.result not in ("", "negative")):
            return None
        if self._is_over(value.term, context):
            return None
        time = self._time_of(value.start, value.end)
        undated = None if context.historical and self.section == "historical" else Days.on(self.written)
        return replace(
            self._about(_concept(value.term), context),
            start=time.days if time and not time.lasting else undated,
            quantity=value.quantity,
            result=value.result,
            specimen=specimen_in(" ".join(self._words_before(value.start)[-1:])),
        )

    def _is_over(self, test: Term, context: Context) -> bool:
        if test.id in _WORDING["habits"]:
            return context.negated or not gives_the_usual_amount(self.text)
        if test.id == "birth weight":
            return self.is_of_an_adult  # Then it is their baby's.
        is_the_mothers = test.id == "gestational age" and self.is_of_an_adult
        return is_the_mothers and (context.historical or tells_of_the_past(self.text))

    def _denial(self, term: Term, word: re.Match[str]) -> Fact:
        fact = self._about(_concept(term), self._context(*word.span()))
        return replace(fact, status=Status.ABSENT, start=None if "never" in word[0].lower() else Days.on(self.written))

    def _blanket_denial(self, term: Term, words: re.Match[str]) -> Fact:
        fact = self._about(_concept(term), self._context(*words.span()))
        start = Days.on(self.written) if term.kind is Kind.MEDICATION else None
        return replace(fact, status=Status.ABSENT, certain=term.kind is Kind.PROCEDURE, start=start)

    def _shown_by_gestation(self, result: Fact, test: Term) -> Iterator[Fact]:
        """An adult's pregnancy, or how early a child was born."""
        if test.id != "gestational age" or not result.quantity:
            return
        weeks = convert(result.quantity.low, result.quantity.unit, test) or 0
        shown = replace(self.blank, certain=result.certain, subject=result.subject)
        if self.is_of_an_adult and result.start == Days.on(self.written):
            began = Days(before(self.written, weeks + 1, "weeks"), before(self.written, weeks, "weeks"))
            yield replace(shown, concept=_concept(terminology()["pregnancy"]), start=began)
        elif self.is_of_a_child and weeks > 0 and _BORN_AT.search(self.text):
            yield replace(
                shown, concept=_concept(terminology()["prematurity" if weeks < _TERM_WEEKS else "term birth"])
            )

    def _allergy(self, mention: Mention) -> Fact | None:
        term = mention.meaning(Kind.MEDICATION) or mention.meaning(Kind.ALLERGY) or mention.term
        # The cue stands between a denial and the drug: "not allergic to penicillin".
        cue = next(ALLERGIC_TO.finditer(self.text, 0, mention.start), None)
        context = self._context(*(cue.span() if cue else (mention.start, mention.end)))
        negated = context.negated or self._context(mention.start, mention.end).negated
        fact = self._about(replace(_concept(term), kind=Kind.ALLERGY), context)
        return None if context.hypothetical else replace(fact, status=Status.ABSENT if negated else Status.ACTIVE)

    def _finding(self, mention: Mention) -> Fact | None:
        term = self._meaning(mention)
        context = self._context(mention.start, mention.end)
        if self.section == "hypothetical" and term and term.kind is not Kind.CONDITION:
            context = replace(context, hypothetical="continue" not in self.text.lower())
        if not term or (context.hypothetical and term.kind is Kind.CONDITION):
            return None
        if self.is_of_a_child and not terminology().lineage(term).isdisjoint(_WORDING["maternal"]):
            context = replace(context, family=True)
        if self.section == "allergy" and term.kind is Kind.CONDITION:
            context = replace(context, historical=True)  # The reaction that a drug once caused.
        context = with_sobriety(context, self.text, mention, self.mentions)
        qualifiers = qualifiers_of(self.text, mention, self.mentions) if term.kind is Kind.CONDITION else ""
        time = None if context.family else self._time_of(mention.start, mention.end)
        context = replace(context, ended=True) if time and time.over else context
        if term.symptom and not (qualifiers or context.negated or "chronic" in term.id) and self._is_chronic(time):
            subtype = terminology().named(f"chronic {term.name}", term.kind)
            term, qualifiers = (subtype, "") if subtype and terminology().is_a(subtype, term) else (term, "chronic ")
        fact = self._about(_concept(term, qualifiers), context)
        if context.negated and not self._is_a_normal_study(term, mention):
            day = time.days if time and not time.lasting else Days.on(self.written)
            return replace(fact, status=Status.ABSENT, start=None if context.historical or context.family else day)
        if context.hypothetical:
            return replace(fact, status=Status.PLANNED)
        if term.kind is Kind.CONDITION:
            return self._condition(fact, term, context, time)
        if term.kind is Kind.MEDICATION:
            return self._drug(fact, mention, context, time)
        return self._procedure(fact, mention, context, time)

    def _is_chronic(self, time: Time | None) -> bool:
        return bool(time and time.lasting and time.days.latest < before(self.written, _CHRONIC_MONTHS, "months"))

    def _meaning(self, mention: Mention) -> Term | None:
        """With no value beside it, "testosterone" is a drug only if the patient is on it."""
        if mention.term.kind is Kind.MEASUREMENT:
            is_taken = self._is_ongoing(mention) or dose_after(self.text, mention.end)
            return mention.meaning(Kind.MEDICATION) if is_taken else None
        is_heading = mention.start == 0 and mention.end <= 2 and self.text[mention.end :].startswith(":")  # "PE: ..."
        return None if is_heading or mention.term.kind is Kind.ALLERGY else mention.term

    def _is_a_normal_study(self, term: Term, mention: Mention) -> bool:
        """A scan that "was negative" was done."""
        is_study = terminology().is_a(term, terminology()["investigation"])
        return is_study and "negative" in self.text[mention.end :].lower()

    def _condition(self, fact: Fact, term: Term, context: Context, time: Time | None) -> Fact:
        days = time.days if time else None
        if context.ended:
            return replace(fact, status=Status.ENDED, end=days)
        lasting = bool(time and time.lasting)
        may_be_long_ago = days and days.earliest < before(self.written, 1, "years")  # As "last year" may.
        if term.past or (term.lapse_days and (context.historical or may_be_long_ago) and not lasting):
            return replace(fact, status=Status.ENDED, start=days)
        if not days and term.lapse_days and term.lapse_days < 90 and PRESENT.search(self.text):
            days = Days(before(self.written, _PRESENTING_DAYS, "days"), self.written)
        is_long_ago = days and not lasting and days.latest < before(self.written, 1, "years")
        is_history = (context.historical or is_long_ago) and may_be_left_behind(term)
        return replace(fact, status=Status.MENTIONED if is_history else Status.ACTIVE, start=days)

    def _drug(self, fact: Fact, mention: Mention, context: Context, time: Time | None) -> Fact:
        nearby = [*self._words_before(mention.start)[-1:], *re.split("[,;]| and ", self.text[mention.end :][:30])[:1]]
        fact = replace(fact, route=route_in(" ".join(nearby)), quantity=dose_after(self.text, mention.end))
        days = time.days if time else None
        if context.ended:
            return replace(fact, status=Status.ENDED, end=days)
        if context.historical and not self._is_ongoing(mention) and "start" not in self.text.lower():
            return replace(fact, status=Status.ENDED, start=days, end=days)
        if may_have_moved_on(self.text, mention, time, self.written):
            return replace(fact, status=Status.MENTIONED, start=days)
        return replace(fact, start=days)

    def _procedure(self, fact: Fact, mention: Mention, context: Context, time: Time | None) -> Fact:
        days = time.days if time else None
        goes_on = (mention.term.lapse_days or 0) > 1 and (self._is_ongoing(mention) or not context.historical)
        if not context.ended and (goes_on or terminology().is_a(mention.term, terminology()["implanted device"])):
            return replace(fact, start=days)
        return replace(fact, status=Status.ENDED, start=days, end=days)

    def _is_ongoing(self, mention: Mention) -> bool:
        lead_in = self.text[max(0, mention.start - 30) : mention.start]
        return bool(_ONGOING.search(lead_in)) and "previously" not in lead_in.lower()

    def _words_before(self, position: int) -> list[str]:
        """The last few words before this place, back to any punctuation."""
        return re.split(r"[^\w -]", self.text[max(0, position - 50) : position].lower())[-1].replace("-", " ").split()

    def _time_of(self, start: int, end: int) -> Time | None:
        return time_of(self.text, self.mentions, self.times, start, end)


def _shown_by(result: Fact, test: Term) -> Iterator[Fact]:
    condition = _WORDING["values"]["shows"].get(test.id)
    if condition and result.result in ("positive", "negative"):
        fact = replace(result, concept=_concept(terminology()[condition.rstrip("?")]), result="", specimen="")
        if result.result == "negative":
            yield replace(fact, status=Status.ABSENT)
        else:
            yield replace(fact, start=None, certain=result.certain and not condition.endswith("?"))


def _equivalent(result: Fact, test: Term) -> Iterator[Fact]:
    if result.quantity and (equivalent := _WORDING["values"]["equivalents"].get(test.id)):
        other, factor = equivalent
        quantity = Quantity(result.quantity.low * factor, result.quantity.high * factor)
        yield replace(result, concept=_concept(terminology()[other]), quantity=quantity)


def _concept(term: Term, qualifiers: str = "") -> Concept:
    return Concept(term.kind, qualifiers + term.name, (Code(System.TERM, term.id),))
