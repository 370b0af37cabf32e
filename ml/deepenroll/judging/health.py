"""The clause "in good general health"."""

import numpy as np

from ml.deepenroll.judging.inference import present
from ml.deepenroll.judging.verdicts import IMPRECISE, LIKELY, NOT_ON_RECORD, OPEN, Occasion, Verdict, once_per_occasion
from ml.deepenroll.rules import rules
from ml.language.terminology import terminology


@once_per_occasion
def judge_health(occasion: Occasion) -> Verdict:
    """Only a serious illness rules it out. Sponsors differ on treated hypertension, so that leaves it unknown."""
    verdict = occasion.verdict(LIKELY, NOT_ON_RECORD)
    for name in rules("clinical")["doubtfully_healthy"]:
        illness = present(occasion, terminology()[name])
        verdict = verdict.overruled(illness.truth > OPEN, occasion.verdict(OPEN, IMPRECISE, illness.cite))
    for name in rules("clinical")["not_healthy"]:
        illness = present(occasion, terminology()[name])
        against = occasion.verdict(np.negative(illness.truth), IMPRECISE, illness.cite)
        verdict = verdict.overruled((illness.truth > OPEN) & (against.truth < verdict.truth), against)
    return verdict
