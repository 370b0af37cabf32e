"""A ranked list as CSV."""

import csv

from django.http import HttpResponse

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.trials import matches
from clinic_app.trials.freshness import Inputs, freshness_of
from clinic_app.trials.models import Screening
from clinic_app.trials.results import unpack
from clinic_app.trials.wording import LOOKS
from ml.deepenroll.standings import Standing, Tier

FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


def as_csv(screening: Screening, *, tier: Tier | None, by: User) -> HttpResponse:
    results = unpack(screening)
    listed = matches.matches_at(results, matches.places_of(results, tier=tier), user=by)
    ids = [match.patient.pk for match in listed]
    audit.record(audit.Action.READ, f"matches of trial {screening.pk}, as CSV", by=by, patient_ids=ids)

    name = f"trial-{screening.pk}-{'all' if tier is None else tier.name.lower()}-{screening.as_of}.csv"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    response = HttpResponse("\N{BYTE ORDER MARK}", "text/csv; charset=utf-8", headers=headers)  # Excel needs the mark.
    is_old = freshness_of(screening.trial, Inputs.now()).changed
    screened = f"{screening.as_of}{', out of date' if is_old else ''}"
    writer = csv.writer(response)
    criteria = [f"{criterion.code} {criterion.text}" for criterion in results.criteria]
    writer.writerow(["Trial", "Screened", "Rank", "Record number", "Name", "Age", "Sex", "Tier", "Score", *criteria])
    for match in listed:
        patient, standings = match.patient, [LOOKS[Standing(standing)].label for standing in match.standings]
        about = [_inert(patient.number), _inert(patient.name), patient.age, patient.sex]
        place = [_inert(screening.trial.identifier), screened, match.rank]
        writer.writerow([*place, *about, match.tier.name.title(), match.score, *standings])
    return response


def _inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{text}" if text.startswith(FORMULA_SIGNS) else text
