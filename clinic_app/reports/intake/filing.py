"""Decides which study a file belongs to, and whose study that is. Nothing is guessed."""

import re
from dataclasses import dataclass, replace
from datetime import date

from django.db.models import F, Q

from clinic_app.accounts import audit
from clinic_app.accounts.models import User
from clinic_app.patients.actions import find_or_register
from clinic_app.patients.formats.identity import disagreement, search_form
from clinic_app.patients.models import Patient
from clinic_app.reports import actions
from clinic_app.reports.formats.manifest import Listing
from clinic_app.reports.models import Report, Study
from ml.errors import BadInput
from ml.records import Days, Person, Sex
from ml.studies import Modality
from ml.study_files import Header

# What exports and anonymisers write for many different people.
PLACEHOLDER_NAME = re.compile(r"^[\W_0x]+$|anonym|\b(anon\d*|unknown|removed|de.?identified|no.?name)\b", re.I)
PLACEHOLDER_ID = re.compile(rf"{PLACEHOLDER_NAME.pattern}|^(none|null|n/?a|no.?id)$", re.I)
TWO_PATIENTS = "The files of this study name different patients."
MOVED = "Another view of this study was moved to a different patient."
DISPUTED = "The manifest does not agree that it is this patient's; check the study."
MAX_RELATED = 50  # An anonymiser may give every film on a drive the same UID.


@dataclass(frozen=True)
class Label:
    """What is said about a file, by its header and any manifest. With a `doubt`, a person must say whose it is."""

    header: Header
    doubt: str = ""

    @property
    def day(self) -> date | None:
        return self.header.taken.date() if self.header.taken else None

    @property
    def identity(self) -> dict[str, str]:
        stated = {
            "name": self.header.name,
            "identifier": self.header.patient_id,
            "issuer": self.header.issuer,
            "born": self.header.born.isoformat() if self.header.born else "",
            "sex": "" if self.header.sex == Sex.UNKNOWN else str(self.header.sex),
        }
        return {part: value for part, value in stated.items() if value}


def label_of(header: Header, listing: Listing | None) -> Label:
    """A manifest fills in what a header leaves out, but never overrules one."""
    if listing is None:
        return Label(header, _anonymity(header))
    listed, own = listing.header, header
    if _is_anonymised(header):  # An anonymiser makes up birth dates too.
        own = replace(header, patient_id="", issuer="", name="", born=None)
    if listing.doubt:
        return Label(header, listing.doubt)
    if difference := _difference(own, listed):
        return Label(header, f"Row {listing.row} of the manifest gives {difference} than the file's own header.")
    given = {field: value for field, value in vars(own).items() if value and value is not Sex.UNKNOWN}
    merged = replace(listed, **given)
    return Label(merged, _anonymity(merged))


def study_for(modality: Modality, label: Label, *, by: User) -> Study:
    """The unsigned study that has this file's other views, or a new one. Call it under `lock_records`."""
    header, related = label.header, _related(modality, label)
    joinable = [study for study in related if study.stated_on == label.day and not study.report.signed_at]
    if study := next((study for study in joinable if study.stated_identity == label.identity), None):
        if label.doubt and not _anonymity(header):
            _hold(study, label.doubt, by=by)
        return _with_another_view(study)

    rivals = [study for study in related if header.study_uid and _are_rivals(study.stated_identity, label.identity)]
    for rival in rivals:
        _hold(rival, TWO_PATIENTS, by=by)
    patient, doubt = (None, TWO_PATIENTS) if rivals else _identify(label, by=by)
    if patient and (study := next((study for study in joinable if study.patient_id == patient.pk), None)):
        return _with_another_view(study)
    if patient and any(study.assigned_by_id and study.patient_id != patient.pk for study in related):
        patient, doubt = None, MOVED
    study = Study.objects.create(
        modality=modality,
        patient=patient,
        stated_identity=label.identity,
        doubt=doubt,
        uid=header.study_uid,
        accession=header.accession,
        referrer=header.referrer,
        institution=header.institution,
        equipment=header.equipment,
        description=header.description or header.body_part.capitalize(),
        stated_on=label.day,
    )
    Report.objects.create(study=study)
    return study


def relabel(study: Study, label: Label, *, by: User) -> str:
    """A manifest has come for a file that was here already. It links its study or, if it disputes it, holds it.

    Returns what its sender must look into, where the study can no longer be held.
    """
    header = label.header
    study.lock()
    if study.patient_id:
        names_nobody = label.doubt and label.doubt == _anonymity(header)
        agrees = study.is_filed_under(header.patient_id) and not _are_rivals(study.stated_identity, label.identity)
        if not names_nobody and (label.doubt or not agrees):
            return "" if _hold(study, label.doubt or TWO_PATIENTS, by=by) else DISPUTED
    elif study.doubt not in (TWO_PATIENTS, MOVED):
        stored = Study.objects.filter(pk=study.pk)
        patient, doubt = _identify(label, by=by)
        if patient:
            order = {"accession": header.accession, "referrer": header.referrer, "institution": header.institution}
            stored.update(stated_identity=label.identity, stated_on=study.stated_on or label.day, **order)
            actions.assign_patient(study=study, patient=patient, by=by)
        stored.update(doubt=doubt, assigned_by=None)  # No person has looked, so another row can still dispute it.
    return ""


def _with_another_view(study: Study) -> Study:
    Study.objects.filter(pk=study.pk).update(edition=F("edition") + 1, encoded=None, analysis_error="")
    return study


def _related(modality: Modality, label: Label) -> list[Study]:
    """Without a Study Instance UID, one patient's films of one day go by accession number, or else by view."""
    header = label.header
    can_group = header.study_uid or (not label.doubt and (header.accession or (header.view and label.day)))
    if modality is not Modality.XRAY or not can_group:
        return []
    same = Study.objects.filter(modality=modality, uid=header.study_uid)
    if not header.study_uid:
        same = same.filter(accession=header.accession, stated_on=label.day)
        same = same.filter(stated_identity__identifier__iexact=header.patient_id)
        same = same if header.accession else same.exclude(Q(files__view=header.view) | Q(files__view=""))
    return list(same.defer("encoded").select_for_update(no_key=True).reverse()[:MAX_RELATED])


def _are_rivals(one: dict[str, str], other: dict[str, str]) -> bool:
    """An anonymous copy of a film casts no doubt on the named one, nor does a view that only says less."""
    headers = (Header(each.get("identifier", ""), name=each.get("name", "")) for each in (one, other))
    differ = any(search_form(one[part]) != search_form(other[part]) for part in one.keys() & other.keys())
    return differ and all((h.patient_id or h.name) and not _is_anonymised(h) for h in headers)


def _difference(own: Header, listed: Header) -> str:
    if own.patient_id and listed.patient_id and own.patient_id != listed.patient_id:
        return "another patient id"
    return disagreement(*(Person("", each.name, each.sex, _birth(each)) for each in (own, listed)))


def _birth(header: Header) -> Days | None:
    return Days.on(header.born) if header.born else None


def _is_anonymised(header: Header) -> bool:
    return bool(PLACEHOLDER_ID.search(header.patient_id) or PLACEHOLDER_NAME.search(header.name))


def _anonymity(header: Header) -> str:
    if not header.patient_id:
        return "The file gives no patient id."
    return "The file has been anonymised." if _is_anonymised(header) else ""


def _identify(label: Label, *, by: User) -> tuple[Patient | None, str]:
    if label.doubt:
        return None, label.doubt
    header, born = label.header, _birth(label.header)
    try:
        patient = find_or_register(
            issuer=header.issuer, identifier=header.patient_id, name=header.name, sex=header.sex, born=born, by=by
        )
    except BadInput as doubt:
        return None, str(doubt)
    return patient, ""


def _hold(study: Study, doubt: str, *, by: User) -> bool:
    """Which of two accounts is right is for a person to say, unless one already has."""
    if not study.patient_id or study.assigned_by_id or study.report.signed_at:
        return False
    Study.objects.filter(pk=study.pk).update(patient=None, doubt=doubt, edition=F("edition") + 1)
    audit.record(audit.Action.CHANGED, f"patient of {study}", by=by, patient_ids=[study.patient_id])
    return True
