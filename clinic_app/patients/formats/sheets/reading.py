"""Turns the rows of a mapped table into facts."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from functools import lru_cache, partial

from clinic_app.patients.formats.roll import Roll
from clinic_app.patients.formats.sheets.guessing import LATEST, PACKAGE, as_word, name_and_unit, thing_asked, words
from clinic_app.patients.formats.sheets.items import (
    as_meant,
    concept_in,
    is_qualified,
    items_in,
    says_nothing,
    stated_status,
    status_in,
)
from clinic_app.patients.formats.sheets.mapping import (
    DETAILS,
    FLAGS,
    LISTS,
    MINUTES,
    NO_COLUMN,
    OF_EACH_COLUMN,
    SUBJECTS,
    Role,
    SheetMapping,
    layout_key,
)
from clinic_app.patients.formats.sheets.own_dates import own_dates
from clinic_app.patients.formats.sheets.people import People
from clinic_app.patients.formats.tabular.layout import Layout
from clinic_app.patients.formats.tabular.results import Limits, measurements, normal_range
from clinic_app.patients.formats.values import UNCERTAIN_STATUSES, NothingSaid, Unusable
from clinic_app.tables import Row, Spelling, Table
from clinic_app.tables.cells import NO_VALUE
from clinic_app.tables.dates import UNIX_EPOCH
from ml.datafiles import read_rules
from ml.language.notes import read_note
from ml.records import Concept, Days, Fact, Kind, Status, Subject

SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")  # As a formula for BMI gives in each row that lacks a height.


class Sheets:
    def __init__(self, roll: Roll, today: date) -> None:
        self._people, self._today = People(roll, today), today

    def layout_for(self, table: Table, mapping: SheetMapping) -> Layout:
        sheet, roles = _Sheet(table, mapping, self._people, self._today), set(mapping.columns.values())
        self._people.are_visits_wanted |= sheet.counts_minutes or Role.YEAR in roles
        return Layout(
            f"sheet-{layout_key(mapping.columns)}",
            patient=sheet.patient,
            learn=partial(self._people.learn, mapping, sheet.at),
            facts=sheet.facts if roles & {*SUBJECTS, *OF_EACH_COLUMN} else None,
            row_id=sheet.row_id if Role.ROW_ID in roles else None,
            dated=sheet.at.date if Role.DATE in roles else sheet.at.start,
            stage=0 if roles & DETAILS else 1 if Role.PATIENT in roles else 2,
            spelling=Spelling(mapping.day_first, mapping.decimal_comma),
        )

    def enrol(self) -> None:
        self._people.enrol()


class _Sheet:
    def __init__(self, table: Table, mapping: SheetMapping, people: People, today: date) -> None:
        self._mapping, self._visits, self._today = mapping, people.visits, today
        self.at = mapping.columns_by_role()
        roles = set(mapping.columns.values())
        subject = next((role for role in SUBJECTS if role in roles), None)
        self._subject_column = subject and mapping.column(subject)
        self._kind = Kind(subject) if subject and subject != Role.ITEM else None
        self._not_ids = NO_VALUE | {*words("summaries"), *words("ditto")}
        self._no_end = set(words("ongoing"))
        self._has_patient, self._describes = Role.PATIENT in roles, bool(roles & DETAILS)
        self.counts_minutes = bool(roles & MINUTES) or not self._has_patient
        self._has_period = bool(roles & {Role.START, Role.END, Role.START_MINUTES, Role.END_MINUTES})
        headings = dict(zip(table.keys, table.header, strict=True)) | dict(mapping.names)
        self._own_columns = [
            (key, role, *(name_and_unit(headings[key]) if role == Role.OWN_VALUE else (thing_asked(headings[key]), "")))
            for key, role in mapping.columns.items()
            if role in OF_EACH_COLUMN and key in headings
        ]
        # "Last HbA1c" was not measured on the row's date.
        undated = {
            key: NO_COLUMN
            for key, role, *_ in self._own_columns
            if role == Role.OWN_VALUE and LATEST.match(headings[key])
        }
        self._own_dates = undated | own_dates(table.header, mapping.columns)
        self._ranges: dict[str, Limits] = {}
        self._value_unit = name_and_unit(headings.get(self.at.value, ""))[1]

    def patient(self, row: Row) -> str:
        if self._has_patient:
            own_id = row[self.at.patient]
            return "" if row.is_footnote or own_id.lower().rstrip(":") in self._not_ids else own_id
        visit = self._visits.get(row[self.at.visit])
        return visit.patient if visit else ""

    def row_id(self, row: Row) -> str:
        """The results of one panel often share an id."""
        own_id = row[self.at.row_id]
        return f"{own_id}/{row[self.at.measurement]}".removesuffix("/") if own_id else ""

    def facts(self, row: Row, patient: str) -> list[Fact]:
        row[NO_COLUMN] = ""  # Most roles have no column, and a cell that is missing takes longer to read.
        for key, text in row.items() if self._mapping.blanks else ():
            row[key] = "" if text in self._mapping.blanks else text
        if as_word(row[self.at.cancelled]) in words("yes"):
            raise NothingSaid("They are marked cancelled.")
        when = self._when(row, self.at.date, self.at.date_minutes, or_at_arrival=True)
        of_the_row, blanks = self._blank(row, patient, *when), {}
        for key, column in self._own_dates.items():
            blanks[key] = self._blank(row, patient, days := row.days(column), row.instant(column, days))
        facts: list[Fact] = []
        for key, role, name, unit in self._own_columns:
            with suppress(NothingSaid):
                facts += self._of_column(row, blanks.get(key, of_the_row), key, role, name, unit)
        try:
            if subject := self._subject_column:
                facts += self._of_subject(row, blanks.get(subject, of_the_row), row[subject])
        except NothingSaid:
            if not facts:
                raise
        if not (facts or self._describes):
            raise NothingSaid("They hold no value.")
        relative = as_word(row[self.at.relative])
        if not relative or says_nothing(relative) or relative in words("self"):
            return facts
        return [replace(fact, subject=Subject.FAMILY) for fact in facts if fact.concept.kind == Kind.CONDITION]

    def _blank(self, row: Row, patient: str, dated: Days | None, instant: int | None) -> partial[Fact]:
        recorded, visit = dated.earliest if dated else None, row[self.at.visit]
        return partial(Fact, patient, start=dated, recorded=recorded, visit=visit, instant=instant)

    def _when(
        self, row: Row, dated: str, counted: str, *, or_at_arrival: bool = False
    ) -> tuple[Days | None, int | None]:
        if (days := row.days(dated)) or not self.counts_minutes:
            return days, row.instant(dated, days)
        visit, minutes = self._visits.get(row[self.at.visit]), row.figure(counted)
        if not (visit and visit.began) or (minutes is None and not or_at_arrival):
            return None, None
        began, later = visit.began, timedelta(minutes=minutes or 0)
        since_1970 = began.earliest - UNIX_EPOCH + later
        instant = int(since_1970.total_seconds()) if minutes and began.earliest == began.latest else None
        return Days(began.earliest + later, began.latest + later), instant

    def _of_subject(self, row: Row, blank: partial[Fact], written: str) -> Iterable[Fact]:
        kind = self._kind or _kind_named(row[self.at.kind])
        name, system = self._name(written), row[self.at.system] or self._mapping.code_system
        name, unit = name_and_unit(name) if name.endswith((")", "]")) and kind == Kind.MEASUREMENT else (name, "")
        if not (concept := concept_in(kind, name, row[self.at.code], system)):
            raise NothingSaid("They name nothing, or say only that none is known.")
        if kind != Kind.MEASUREMENT:
            return as_meant(self._course(row, blank, concept), self._today)
        start, instant = blank.keywords["start"], blank.keywords["instant"]
        if not start:
            start, instant = self._when(row, self.at.start, self.at.start_minutes)
        specimen, certain = row[self.at.specimen], status_in(row[self.at.status]) not in UNCERTAIN_STATUSES
        blank = partial(blank, concept=concept, specimen=specimen, certain=certain, start=start, instant=instant)
        low, high = self._normal_range(row)
        normal = row.figure(self.at.normal_low) or low, row.figure(self.at.normal_high) or high
        unit = row[self.at.unit] or unit or self._value_unit
        return measurements(row, self.at.value, blank, unit=unit, normal=normal)

    def _normal_range(self, row: Row) -> Limits:
        written = row[self.at.normal_range]
        if written not in self._ranges:
            self._ranges[written] = normal_range(row, self.at.normal_range)
        return self._ranges[written]

    def _course(self, row: Row, blank: partial[Fact], concept: Concept) -> Fact:
        """A diagnosis or drug with one plain date was noted then, and may have begun long before or ended since."""
        start = self._when(row, self.at.start, self.at.start_minutes)[0]
        end = None if row[self.at.end].lower() in self._no_end else self._when(row, self.at.end, self.at.end_minutes)[0]
        kind, route = concept.kind, row[self.at.route]
        inpatient = self._mapping.inpatient and kind == Kind.MEDICATION
        if kind == Kind.PROCEDURE:
            start = start or blank.keywords["start"]
            is_ahead = start and start.earliest > self._today and start.earliest.year < self._today.year + 10
            status, end, route = Status.PLANNED if is_ahead else Status.ENDED, end or start, ""
        elif inpatient or (end and end.latest <= self._today):
            status = Status.ENDED
        else:
            status = Status.ACTIVE if self._has_period or kind == Kind.ALLERGY else Status.MENTIONED
        status, certain = stated_status(row[self.at.status], status)
        return blank(concept, status, certain, start=start, end=end, route=route, inpatient=inpatient, instant=None)

    def _name(self, text: str) -> str:
        if not (separator := self._mapping.path_separator) or separator not in text:
            return text
        levels = [level.strip() for level in text.split(separator)]
        return "" if levels[-1] in self._mapping.blanks else ", ".join(levels[self._mapping.path_from :] or levels[-1:])

    def _of_column(self, row: Row, blank: partial[Fact], key: str, role: Role, name: str, unit: str) -> Iterator[Fact]:
        text = row[key]
        if text.lower() in NO_VALUE or SPREADSHEET_ERROR.fullmatch(text):
            return
        if role == Role.OWN_VALUE and (concept := concept_in(Kind.MEASUREMENT, name)):
            yield from measurements(row, key, partial(blank, concept=concept), unit=unit)
        elif role == Role.NOTE:
            written, visit = blank.keywords["recorded"] or self._today, blank.keywords["visit"]
            yield from read_note(text, patient=blank.args[0], written=written, source="", visit=visit).facts
        elif role in LISTS and not says_nothing(text):
            for item, is_clear in items_in(text, LISTS[role]):
                if concept := concept_in(LISTS[role], item, system=self._mapping.code_system):
                    yield from as_meant(_listed(blank, concept, certain=is_clear), self._today)
        elif role in FLAGS and (concept := concept_in(FLAGS[role], name)):
            if as_word(text) in words("formerly"):
                yield from as_meant(replace(_listed(blank, concept, certain=True), status=Status.ENDED), self._today)
            elif as_word(text) not in words("no"):
                yield from as_meant(_listed(blank, concept, certain=as_word(text) in words("yes")), self._today)
            elif not is_qualified(concept.kind, name):  # "Family history of gout: no" says nothing of the patient's.
                yield replace(_listed(blank, concept, certain=True), status=Status.ABSENT)


def _listed(blank: partial[Fact], concept: Concept, *, certain: bool) -> Fact:
    status = {Kind.CONDITION: Status.MENTIONED, Kind.PROCEDURE: Status.ENDED}.get(concept.kind, Status.ACTIVE)
    return blank(concept=concept, status=status, certain=certain, start=None, instant=None)


@lru_cache(maxsize=100)
def _kind_named(word: str) -> Kind:
    for kind, names in read_rules(PACKAGE, "words")["kinds"].items():
        if as_word(word) in names:
            return Kind(kind)
    raise Unusable("Their kind is not diagnosis, drug, test, procedure or allergy.")
