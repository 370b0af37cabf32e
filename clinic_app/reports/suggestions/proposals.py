"""Text put before a clinician for review: normal templates, and drafts. None of it is stored until they accept it."""

import tomllib
from collections.abc import Mapping
from functools import cache
from typing import Any

from django.conf import settings
from django.utils.dateformat import format as format_date

from clinic_app.accounts.models import User
from clinic_app.reports.models import Study
from clinic_app.reports.suggestions import suggesting
from clinic_app.reports.worklist import others_of, priors_among
from ml.studies import Modality

PROCEDURES = ("hyperventilation", "photic stimulation")
MAX_PRIORS_OFFERED = 2
# What each measurement is rounded to in a report.
STEPS = {"electrodes": 1, "recording_minutes": 0.1, "posterior_rhythm_hz": 0.5, "posterior_rhythm_microvolts": 5}


def templates(study: Study, *, by: User) -> list[dict[str, Any]]:
    known = _known(study, by=by)
    return [
        {"name": template["name"], "sections": _completed(study, _filled(template, known), known)}
        for template in _fixture()[study.modality]
    ]


def draft(study: Study, typed: Mapping[str, Any], *, by: User) -> dict[str, str]:
    """`typed` is what `ProposalRequestSerializer` has validated. What was typed is kept, and added to."""
    drafted = suggesting.draft_once(study, typed, by.username)
    if typed["ask"] == "impression":
        return {"impression": drafted.impression}
    return _completed(study, {"findings": drafted.findings, "impression": drafted.impression}, _known(study, by=by))


def _completed(study: Study, sections: dict[str, str], known: Mapping[str, str]) -> dict[str, str]:
    sections = _filled(_fixture()["preamble"][study.modality], known) | sections
    if study.modality == Modality.EEG:
        annotated = analysis.procedures if (analysis := study.analysis) else ()
        for procedure in PROCEDURES:
            if procedure.split()[0] not in sections["findings"].lower():
                verb = "was" if procedure in annotated else "[was not | was]"
                sections["findings"] = f"{sections['findings']} {procedure.capitalize()} {verb} performed.".lstrip()
    return sections


def _filled(template: Mapping[str, str], known: Mapping[str, str]) -> dict[str, str]:
    return {name: text.format_map(known) for name, text in template.items() if name != "name"}


def _known(study: Study, *, by: User) -> dict[str, str]:
    measured = analysis.measurements if (analysis := study.analysis) else {}
    known = {name: f"{round(measured[name] / step) * step:g}" for name, step in STEPS.items() if name in measured}
    views = list(dict.fromkeys(study.files.values_list("view", flat=True)))
    if views and all(views):
        known["views"] = f"{' and '.join(views)} view{'s' * (len(views) > 1)}"
    # Only the clinician knows which prior they looked at.
    priors = priors_among(others_of(study, by=by), study)
    choices = [f"{prior.kind} of {format_date(prior.performed_on, 'j M Y')}" for prior in priors if prior.performed_on]
    known["comparison"] = f"[{' | '.join([*choices[:MAX_PRIORS_OFFERED], 'None'])}]." if choices else "None available."
    return _fixture()["unknown"] | known


@cache
def _fixture() -> dict[str, Any]:
    return tomllib.loads((settings.FIXTURES_DIR / "report_templates.toml").read_text(encoding="utf-8"))
