"""Completion without the edit module: the commonest indexed sentence that begins as typed, through the guards."""

from ml.clara.completion import Session
from ml.clara.reports import Request


def by_retrieval_alone(session: Session, request: Request, *, whole: bool = False) -> str:
    reading = session.read(request)
    draft, guard, start = reading.draft, session.guard(reading), len(reading.draft.words)
    said = {sentence.words for sentence in draft.previous}
    for prototype in sorted(session.predictor.candidates.prototypes, key=lambda one: -one.frequency):
        if prototype.words[:start] == draft.words and prototype.words not in said:
            words = guard.admit(rest := prototype.words[start:])
            if (
                words
                and (len(words) == len(rest) or not whole)
                and (text := session.written(words, draft, request.text))
            ):
                return text
    return ""
