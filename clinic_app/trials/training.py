"""Trains the matching model: afresh from public data, or further from this site's own decisions."""

from pathlib import Path

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.patients.cohorts import load_cohort
from clinic_app.trials import labelled
from clinic_app.trials.decisions import decided
from ml.deepenroll.encoder import DEFAULT_ENCODER
from ml.deepenroll.entailment.network import Verdict
from ml.deepenroll.learning.grades import Grade
from ml.deepenroll.learning.lessons import Judgement
from ml.deepenroll.learning.site import Losses, learn_from_site
from ml.deepenroll.learning.training import Labelled, adapted_encoder, train_matcher
from ml.deepenroll.matcher import Matcher
from ml.figures import Table

# That someone was contacted, or declined, does not say whether they could have enrolled.
ELIGIBLE = {"consented": True, "enrolled": True, "screen_failure": False}


def train(data: Path, output: Path, encoder: str = DEFAULT_ENCODER) -> None:
    synthetic, by_people = labelled.synthetic(data).part(held_out=False), labelled.for_training(data)
    train_matcher(adapted_encoder(encoder, synthetic.trials), synthetic, by_people).save(output)


def train_on_site(output: Path) -> str:
    attempt = learn_from_site(Matcher.load(), _decisions())
    rows = list(zip(Losses._fields, attempt.before, attempt.after, strict=True))
    losses = Table("Log loss on held-out patients", ("Labels", "In use", "New"), rows)
    if not attempt.is_better:
        return f"{losses}\n\nKept the model in use: the new one did not validate better."
    return f"{losses}\n\nThe new model validated better, and was written to {attempt.matcher.save(output)}."


def _decisions() -> Labelled:
    """Each is judged on its own day, so that what happened after enrolment cannot explain it."""
    audit.record(audit.Action.READ, "decided patients' records, to train matching", by=User.objects.operator())
    cases = [case for case in decided() if case.overrides or case.status in ELIGIBLE]
    cohort = load_cohort(case.patient_id for case in cases)
    present = {person.id for person in cohort.people}
    judgements, grades = [], []
    for case in cases:
        if (patient := str(case.patient_id)) in present:
            grades.append(Grade(patient, case.trial, case.criteria, case.day, True, ELIGIBLE.get(case.status)))
            for index, standing in case.overrides.items():
                verdict = Verdict(Verdict.NEUTRAL + (standing > 0) - (standing < 0))
                judgements.append(Judgement(patient, case.criteria[index], verdict, case.day))
    return Labelled(cohort, judgements, grades)
