"""Sum up the Findings in their own words."""

import re
from functools import lru_cache

from ml.clara.anchors import named_anchors
from ml.clara.completion import Session
from ml.clara.datafiles import listed, rules
from ml.clara.guards.claims import abnormal_findings, claims, is_denied, normal_anchor
from ml.clara.guards.facts import Facts
from ml.clara.guards.guard import Guard
from ml.clara.guards.word_kinds import Kind, denies, is_harmless, kind_of
from ml.clara.reports import Request, Section
from ml.clara.typed import Draft, sentences_of
from ml.clara.words import BLANK, GAP, LEAD_IN, Words, as_a_sentence, finished, words_of
from ml.errors import BadInput
from ml.language.sentences import split_sentences
from ml.studies import Analysis, Modality

Statement = tuple[str, bool, frozenset[str]]

OPEN_IMPRESSION = "[Impression, once the blanks above are filled]."

_STAND_IN = re.compile(r"\[Impression, once the [^\[\]]*\]\.? ?")


def without_stand_in(impression: str) -> str:
    """Less the blank that an earlier draft left in its place, which the next one replaces."""
    return _STAND_IN.sub("", impression)


def impression_of(session: Session, request: Request) -> str:
    """What to add to the Impression. The Findings are the request's `earlier`, and the Impression so far its `later`.

    Whatever the Findings describe is repeated, with its doubts and its blanks. They are called normal only if they
    describe nothing, and deny what matters most. Raises `BadInput` if there are no Findings.
    """
    modality, typed = session.modality, session.read(request).draft.later
    written = [(text, words) for text in split_sentences(request.earlier) if (words := finished(words_of(text)))]
    if not request.earlier.strip():
        raise BadInput("Write the findings first; the impression is drafted from them.")
    notable = [(text, words) for text, words in written if is_notable(modality, words)]
    made = [claim for _, words in written for claim in claims(modality, words)]
    template = rules("templates")[modality]
    if notable:
        is_abnormal = any(one.present and not one.hedged and one.finding == "abnormality" for one in made)
        verdict = template.get("abnormal_impression", "") if is_abnormal else ""
    else:
        denied = {claim.finding for claim in made if not claim.present and not claim.sides}
        needed = template.get("normal_when_denied", abnormal_findings(modality))
        is_chosen = normal_anchor(modality) in request.anchors or request.rest_is_normal
        is_normal = is_chosen or (denied.issuperset(needed) and not BLANK.search(request.earlier))
        verdict = template["normal_impression"] if is_normal else ""
    verdict = verdict if verdict and _is_admitted(modality, verdict, request, is_normal=not notable) else ""
    if not notable and not verdict:
        if BLANK.search(request.earlier):
            return "" if typed else OPEN_IMPRESSION
        if unstated := [one for one in named_anchors(modality, request.anchors) if one in abnormal_findings(modality)]:
            return "" if typed else f"[Impression, once the report states: {', '.join(unstated).lower()}]."
        if open_verdict := template.get("open_impression"):
            verdict = "" if typed else open_verdict
            notable = [(text, words) for text, words in written if _denies_an_abnormality(modality, words)]
        else:
            notable = [(text, words) for text, words in written if claims(modality, words)] or written
    said = {statement for one in typed for statement in _statements(modality, one.words)}
    sentences = dict.fromkeys([verdict] * bool(verdict) + [_shortened(text) for text, _ in notable])
    return " ".join(text for text in sentences if not _is_said(modality, text, said, request.later))


@lru_cache(maxsize=4096)
def is_notable(modality: Modality, words: Words) -> bool:
    """Wording that no rule knows counts as notable, so that it is never passed over as normal."""
    made = claims(modality, words)
    asserted = {claim.finding for claim in made if claim.present}
    calls_it_normal = not listed("guards", "plain", "normal").isdisjoint(words)
    if asserted & {*abnormal_findings(modality), *rules("templates")[modality]["notable"]}:
        return True
    denied = {claim.finding for claim in made if not claim.present}
    if denied.intersection(rules("templates")[modality].get("expected", ())):
        return True
    if ("not" in words and calls_it_normal) or (not denied and not {"not", "absent"}.isdisjoint(words)):
        return True
    if not (made or calls_it_normal or denies(words) or _is_technical(words)):
        return True
    # A sentence about a normal feature, such as sleep, says much that is neither listed nor abnormal.
    telling = {Kind.DESCRIPTIVE, Kind.QUALIFIER} if asserted else set(Kind) - {Kind.PLAIN, Kind.ANATOMY}
    passed_over = {GAP, *listed("guards", "wording", "technical")}
    passed_over |= listed("guards", "wording", "unremarkable") if calls_it_normal or asserted else set()
    in_a_claim = {place for claim in made for place in (claim.first, claim.last)}
    return any(
        kind_of(word) in telling and not is_harmless(words, place) and not is_denied(words, place)
        for place, word in enumerate(words)
        if word not in passed_over and place not in in_a_claim
    )


def _denies_an_abnormality(modality: Modality, words: Words) -> bool:
    return denies(words) and any(one.finding in abnormal_findings(modality) for one in claims(modality, words))


def _is_technical(words: Words) -> bool:
    """Whether it only says how the study was made, or is a blank."""
    return not {GAP, *listed("guards", "wording", "technical"), *listed("guards", "wording", "studies")}.isdisjoint(
        words
    )


def _is_admitted(modality: Modality, verdict: str, request: Request, *, is_normal: bool) -> bool:
    """The verdict is the only sentence that the author did not write. The encoder has no say in it."""
    sentences = sentences_of(request.earlier) + sentences_of(request.later)
    facts = Facts.of(Analysis(modality, {}), sentences, request.anchors, rest_is_normal=is_normal)
    words = words_of(verdict)
    return Guard(modality, Draft(Section.IMPRESSION, (), (), (), (), ""), facts).admit(words) == words


def _shortened(sentence: str) -> str:
    lead_in = LEAD_IN.match(sentence)
    text = " ".join(sentence[lead_in.end() if lead_in else 0 :].split())
    return as_a_sentence(text) + ("" if text.endswith((".", "?", "!")) else ".")


def _is_said(modality: Modality, text: str, said: set[Statement], typed: str) -> bool:
    made = _statements(modality, words_of(text))
    return text.lower() in typed.lower() or (bool(made) and made <= said)


def _statements(modality: Modality, words: Words) -> set[Statement]:
    return {(claim.finding, claim.present, claim.sides) for claim in claims(modality, words)}
