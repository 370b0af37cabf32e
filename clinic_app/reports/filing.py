"""Decides which study a file belongs to, and whose study that is. Nothing is guessed."""

import re

from django.db.models import F

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.patients.actions import find_or_register
from clinic_app.patients.models import Patient
from clinic_app.reports.models import Report, Study
from ml.errors import BadInput
from ml.records import Days, Sex
from ml.studies import Modality
from ml.study_files import Header

# What exports and anonymisers write for many different people.
PLACEHOLDER_NAME = re.compile(r"^[\W_0x]+$|anonym|\b(anon\d*|unknown|removed|de.?identified|no.?name)\b", re.I)
PLACEHOLDER_ID = re.compile(rf"{PLACEHOLDER_NAME.pattern}|^(none|null|n/?a|no.?id)$", re.I)
TWO_PATIENTS = "The files of this study name different patients."


def study_for(modality: Modality, header: Header, *, by: User) -> Study:
    """The unsigned study that has this file's other views, or a new one. Call it within a transaction."""
    identity, day = _stated_identity(header), header.taken and header.taken.date()
    same_uid = list(Study.objects.filter(uid=header.study_uid).select_related("report")) if header.study_uid else []
    for study in same_uid:
        if (study.stated_identity, study.performed_on) == (identity, day) and not study.report.signed_at:
            Study.objects.filter(pk=study.pk).update(edition=F("edition") + 1, encoded=None, analysis_error="")
            return study

    rivals = [study for study in same_uid if study.stated_identity != identity]
    for rival in rivals:
        _hold(rival, by=by)
    patient, doubt = (None, TWO_PATIENTS) if rivals else _identify(header, by=by)
    study = Study.objects.create(
        modality=modality,
        patient=patient,
        stated_identity=identity,
        doubt=doubt,
        uid=header.study_uid,
        accession=header.accession,
        equipment=header.equipment,
        description=header.description or header.body_part.capitalize(),
        performed_on=day,
    )
    Report.objects.create(study=study)
    return study


def _stated_identity(header: Header) -> dict[str, str]:
    stated = {
        "name": header.name,
        "identifier": header.patient_id,
        "issuer": header.issuer,
        "born": header.born.isoformat() if header.born else "",
        "sex": "" if header.sex == Sex.UNKNOWN else str(header.sex),
    }
    return {part: value for part, value in stated.items() if value}


def _identify(header: Header, *, by: User) -> tuple[Patient | None, str]:
    if not header.patient_id:
        return None, "The file gives no patient id."
    if PLACEHOLDER_ID.search(header.patient_id) or PLACEHOLDER_NAME.search(header.name):
        return None, "The file has been anonymised."
    born = Days.on(header.born) if header.born else None
    try:
        patient = find_or_register(
            issuer=header.issuer, identifier=header.patient_id, name=header.name, sex=header.sex, born=born, by=by
        )
    except BadInput as doubt:
        return None, str(doubt)
    return patient, ""


def _hold(study: Study, *, by: User) -> None:
    """Which of two headers is right is for a person to say, unless one already has."""
    if study.patient_id and not study.assigned_by_id and not study.report.signed_at:
        Study.objects.filter(pk=study.pk).update(patient=None, doubt=TWO_PATIENTS, edition=F("edition") + 1)
        audit.record(audit.Action.CHANGED, f"patient of {study}", by=by, patient_ids=[study.patient_id])
