"""FHIR R4, as bundles, single resources or NDJSON."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date

from clinic_app.files.sources import Report, Skipped, Source
from clinic_app.patients.formats.fhir.datatypes import period_of
from clinic_app.patients.formats.fhir.documents import DELETION, Entry, Json, UnreadableFile, documents
from clinic_app.patients.formats.fhir.facts import READERS
from clinic_app.patients.formats.fhir.people import own_day, person_of, shows_death
from clinic_app.patients.formats.fhir.record import Record, status_of, void_status
from clinic_app.patients.formats.fhir.references import LISTED_TYPES, Directory, id_of, setting_of, target_of
from clinic_app.patients.formats.fhir.skimming import skimmed
from clinic_app.patients.formats.lookup import Lookup
from clinic_app.patients.formats.note_dates import SHIFTED_YEARS
from clinic_app.patients.formats.outcomes import Caution, Filed, Revised, Tally, Used, Withdrawn, counted
from clinic_app.patients.formats.roll import Roll
from clinic_app.patients.formats.values import NothingSaid, Unusable, stay
from ml.records import Status

# What reading a field of the wrong shape raises. Checking each field first would double the cost of an import.
MALFORMED = (AttributeError, LookupError, OverflowError, TypeError, ValueError)
INVALID = "They are not valid FHIR R4: a code is missing, or a date, value or attachment is malformed."
RESOURCE_TYPE = re.compile(r"([A-Z][a-z]+)+")
NOTES_IN_MEMORY = 100_000
FIRST_VERSIONS = ("0", "1")
GIVEN_IN_VISITS = ("MedicationRequest", "MedicationAdministration")
UNPLACED = "Their Encounter is not in these files, so they were read as home drugs. Import the two together."
MODIFIED = "They carry a modifier extension, which could reverse their meaning."


class FhirReader:
    def __init__(self, roll: Roll, today: date) -> None:
        self._roll, self._today = roll, today
        self._directory = Directory()
        self._unshifted_by_reference: dict[str, int] = defaultdict(int)
        self._read: dict[str, int] = defaultdict(int)
        self._notes_seen = Lookup(NOTES_IN_MEMORY)
        self._unplaced_drugs = 0
        self._passed_over: Counter[tuple[str, str, bool]] = Counter()

    def survey(self, source: Source) -> str:
        """Notes the people, and what facts refer to. Returns why the file cannot be used, if it cannot."""
        has_resources = False

        def skim(lines: str) -> bool:
            found = skimmed(lines) if has_resources else None
            for url, unshifted in (found or {}).items():
                self._unshifted_by_reference[url] += unshifted
            return found is not None

        try:
            for entries in documents(source, skim=skim):
                has_resources = has_resources or bool(entries)
                directory = self._directory if len(entries) == 1 else self._directory_of(entries)
                for resource, full_url in entries:
                    try:
                        self._survey(resource, full_url, directory)
                    except MALFORMED:
                        continue  # It is counted when it is read.
        except UnreadableFile as error:
            return str(error)
        return "" if has_resources else "It holds no FHIR resources."

    def name_patients(self) -> None:
        """Tells the roll whom the references were to, now that every Patient has been seen."""
        for url, unshifted in self._unshifted_by_reference.items():
            if mentioned_id := self._directory.patient_id({"subject": {"reference": url}}):
                self._roll.mention(mentioned_id)
                self._roll.date_by(mentioned_id, self._today, times=unshifted)

    def read(self, source: Source, report: Report) -> Iterator[Filed | Skipped]:
        for entries in documents(source, report):
            directory = self._directory if len(entries) == 1 else self._directory_of(entries)
            for resource, full_url in entries:
                kind = resource["resourceType"]
                self._read[kind[:60]] += 1
                if kind in READERS:
                    try:
                        yield from self._facts(resource, full_url, directory)
                    except Unusable as error:
                        self._passed_over[kind, str(error), True] += 1
                    except MALFORMED:
                        self._passed_over[kind, INVALID, True] += 1
                elif kind == "Encounter":
                    with suppress(*MALFORMED):
                        yield from self._stay(resource, full_url, directory)
                elif kind == DELETION:
                    yield from self._deletion(resource["url"])
                elif kind == "OperationOutcome":
                    self._passed_over[kind, "The exporting system reported faults; records may be missing.", True] += 1
                elif kind not in LISTED_TYPES:
                    is_misspelt = not RESOURCE_TYPE.fullmatch(kind)
                    why = "FHIR has no resource type spelt so." if is_misspelt else "This kind of resource is not used."
                    self._passed_over[kind[:60], why, is_misspelt] += 1

    def tallies(self) -> Iterator[Skipped]:
        used = self._read.copy()
        for (kind, _, _), count in self._passed_over.items():
            used[kind] -= count
        yield from (Used(_noun(kind), "Read.", count) for kind, count in used.items() if count)
        for (kind, why, is_problem), count in self._passed_over.items():
            yield Tally(_noun(kind), why, count, is_problem)
        if self._unplaced_drugs:
            yield Caution(counted(self._unplaced_drugs, "drug"), UNPLACED)

    def _directory_of(self, entries: list[Entry]) -> Directory:
        directory = Directory(self._directory)
        for resource, full_url in entries:
            if resource["resourceType"] in LISTED_TYPES:
                with suppress(*MALFORMED):
                    directory.add(resource, full_url)
        return directory

    def _survey(self, resource: Json, full_url: str, directory: Directory) -> None:
        kind = resource["resourceType"]
        if kind == "Patient":
            self._enrol(resource, id_of(resource, full_url), directory)
        if kind in LISTED_TYPES:
            self._directory.add(resource, full_url)
        if kind not in READERS and kind != "Encounter":
            return
        url = str((resource.get("subject") or resource["patient"]).get("reference"))
        if shows_death(resource) and not void_status(resource) and (patient_id := directory.patient_id(resource)):
            self._roll.mark_dead(patient_id)
        day = own_day(resource)
        is_unshifted = day is not None and day.latest.year not in SHIFTED_YEARS
        self._unshifted_by_reference[url] += is_unshifted
        if day and not is_unshifted and not void_status(resource) and (patient_id := directory.patient_id(resource)):
            self._roll.date_by(patient_id, day.latest)

    def _enrol(self, patient: Json, own_id: str, directory: Directory) -> None:
        if patient.get("modifierExtension"):
            self._roll.refuse(own_id, "The resource carries a modifier extension, which could reverse its meaning.")
            return
        try:
            self._roll.add(person_of(patient, own_id))
        except MALFORMED:
            self._roll.refuse(own_id, "The resource is not valid FHIR R4. Dates must read YYYY-MM-DD, YYYY-MM or YYYY.")
        for link in patient.get("link") or ():
            if other_id := directory.patient_id({"subject": link["other"]}):
                is_replaced = link.get("type") in ("replaced-by", "refer")
                self._roll.link(*((own_id, other_id) if is_replaced else (other_id, own_id)))

    def _facts(self, resource: Json, full_url: str, directory: Directory) -> Sequence[Filed | Skipped]:
        kind = resource["resourceType"]
        patient_id = self._roll.find(directory.patient_id(resource))
        if patient_id is None:
            self._passed_over[kind, "Their patient is not in these files, or was refused.", True] += 1
            return []
        source = f"{kind}/{id_of(resource, full_url)}"
        if status := void_status(resource):
            why, is_problem = f"They are marked {status}.", False
        elif resource.get("modifierExtension"):
            why, is_problem = MODIFIED, True
        else:
            person, visit = self._roll.people[patient_id], directory.visit(resource)
            try:
                record = Record(resource, source, person, visit, directory, self._today, self._notes_seen)
                if facts := list(READERS[kind](record)):
                    if visit and visit.is_missing and kind in GIVEN_IN_VISITS and facts[0].status != Status.ENDED:
                        self._unplaced_drugs += not facts[0].inpatient
                    return [Filed(source, facts), *_corrections(resource, source, patient_id)]
                why, is_problem = "They hold no value.", False
            except NothingSaid as nothing:
                why, is_problem = str(nothing), False
        self._passed_over[kind, why, is_problem] += 1
        return [Withdrawn(source, why, patient_id)]

    def _stay(self, encounter: Json, full_url: str, directory: Directory) -> Iterator[Filed | Withdrawn]:
        setting = setting_of(encounter)
        if setting and (patient_id := self._roll.find(directory.patient_id(encounter))):
            own_id, (start, end) = id_of(encounter, full_url), period_of(encounter.get("period"))
            source, is_open = f"Encounter/{own_id}", status_of(encounter) == "in-progress"
            if start and status_of(encounter) != "planned" and not void_status(encounter):
                yield Filed(source, [stay(patient_id, setting, start, end or (None if is_open else start), own_id)])
            else:
                yield Withdrawn(source, "It did not take place.", patient_id)

    def _deletion(self, url: str) -> Iterator[Withdrawn]:
        target = target_of(url)
        if target and target[0] in (*READERS, "Encounter"):
            yield Withdrawn("/".join(target), "The exporting system deleted it.", None)
        else:
            is_patient = url.startswith("Patient")
            self._passed_over[DELETION, "Only clinical resources, named by id, can be deleted.", is_patient] += 1


def _corrections(resource: Json, source: str, patient_id: str) -> list[Skipped]:
    """What the resource says about records that were sent before it."""
    found: list[Skipped] = []
    if "meta" in resource and str(resource["meta"].get("versionId", 1)) not in FIRST_VERSIONS:
        found.append(Revised(source, "It has had earlier versions.", patient_id))
    for relation in resource.get("relatesTo", ()):
        target = target_of(relation["target"].get("reference", "")) if relation.get("code") == "replaces" else None
        if target and "/".join(target) != source:
            found.append(Withdrawn("/".join(target), "A later document replaces it.", patient_id))
    return found


def _noun(kind: str) -> str:
    return "deletion" if kind == DELETION else f"{kind} resource"
