"""Which of a sentence's times dates each thing that it names."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ml.language.terminology import Mention
from ml.language.times import Time

_NEW_PHRASE = re.compile(
    r"[,;]|\(was|\b(?:and|but|who|with|now|presents?|presented|after|s/p|p/w|c/b)\b|\bon (?!the |his |her )", re.I
)
_THEN = re.compile(r",? (?:back |about )?(?:in |during )?")
_IN_A_LIST = re.compile(r"(?:,|,? and|,? or)? (?:(?:mild|severe|worsening|progressive|intermittent|a) )?", re.I)


def time_of(sentence: str, mentions: Sequence[Mention], times: Sequence[Time], start: int, end: int) -> Time | None:
    """The time that follows in the same phrase, or else one that leads up to it."""
    following = next((time for time in times if time.start >= end and not time.leads), None)
    if following and following.lasting:
        end = _end_of_list(sentence, mentions, end)
    between = sentence[end : following.start].removesuffix("on ") if following else ""
    if following and len(between) < 60 and not _NEW_PHRASE.search(between):
        return _spell_of(sentence, following, times) or following
    for time in reversed([time for time in times if time.end <= start]):
        opens = not any(mention.end <= time.start for mention in mentions)
        in_phrase = not _NEW_PHRASE.search(sentence, time.end + 1, start)
        if time.leads and not re.search(r";|history|h/o|hx|present|\bon\b", sentence[time.end : start], re.I):
            return time
        if opens and in_phrase:
            return time
    return None


def _spell_of(sentence: str, duration: Time, times: Sequence[Time]) -> Time | None:
    """When a duration ran, if it was not up to today: "for 4 months in 2015", "in 2015 she had it for 4 months"."""
    for time in times if duration.lasting else ():
        if time.lasting or time.leads or time.days.latest >= duration.days.earliest:
            continue
        follows = time.start >= duration.end and _THEN.fullmatch(sentence, duration.end, time.start)
        ends_its_phrase = (
            not sentence[time.end :].lstrip()[:1].isalpha() or "," not in sentence[duration.end : time.start]
        )
        opens = time.start <= len("In ") and not _NEW_PHRASE.search(sentence, time.end + 1, duration.start)
        if (follows and ends_its_phrase) or opens:
            return replace(time, over=True)
    return None


def _end_of_list(sentence: str, mentions: Sequence[Mention], end: int) -> int:
    """A duration after the last of several symptoms covers them all: "headache and diplopia for 3 weeks"."""
    if not any(mention.end == end and mention.term.symptom for mention in mentions):
        return end
    for mention in mentions:
        if mention.term.symptom and mention.start > end and _IN_A_LIST.fullmatch(sentence, end, mention.start):
            end = mention.end
    return end
