"""The clause "in good general health"."""

from ml.deepenroll.clauses import Finding
from ml.deepenroll.judging.inference import present
from ml.deepenroll.judging.verdicts import IMPRECISE, LIKELY, NOT_ON_RECORD, OPEN, Occasion, Verdict, once_per_occasion
from ml.deepenroll.rules import rules
from ml.language.terminology import Term, terminology


@once_per_occasion
def judge_health(occasion: Occasion, studied: tuple[Term, ...]) -> Verdict:
    """Only a serious illness rules it out. Sponsors differ on treated hypertension, so that leaves it unknown.

    The illness that a trial studies does not count.
    """
    terms, verdict = terminology(), occasion.verdict(LIKELY, NOT_ON_RECORD)

    def illnesses(list_name: str) -> list[Verdict]:
        listed = (terms[name] for name in rules("clinical")[list_name])
        others = (term for term in listed if not any(terms.is_a(term, own) for own in studied))
        return [present(occasion, Finding(term, excepting=studied)) for term in others]

    for illness in illnesses("doubtfully_healthy"):
        verdict = verdict.overruled(illness.truth > OPEN, occasion.verdict(OPEN, IMPRECISE, illness.cite))
    for illness in illnesses("not_healthy"):
        against = occasion.verdict(-illness.truth, IMPRECISE, illness.cite)
        verdict = verdict.overruled((illness.truth > OPEN) & (against.truth < verdict.truth), against)
    return verdict
