"""The people and visits in a clinic's own tables."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date, timedelta
from types import SimpleNamespace

from clinic_app.patients.formats.identity import OLDEST_YEARS, OWN_ID
from clinic_app.patients.formats.roll import Roll
from clinic_app.patients.formats.sheets.guessing import as_word, words
from clinic_app.patients.formats.sheets.mapping import DETAILS, Role, SheetMapping
from clinic_app.patients.formats.values import SEXES
from clinic_app.tables import BadCell, Row
from clinic_app.tables.cells import NO_VALUE
from clinic_app.tables.dates import span_of
from ml.records import Days, Person, Sex

LIKE_A_DATE = re.compile(r"\d{4}|\d[-/. ]+\w+[-/. ]+\d")
AGE = re.compile(r"(>=?|≥)? ?(\d{1,3})(?:[.,]\d+)? ?(\+)? ?(?:y|yo|yrs?|years?(?: old)?)?", re.IGNORECASE)


@dataclass
class Visit:
    """`year` and `minutes`, its length, are all that is known of when it was, where dates are hidden."""

    patient: str
    year: int | None = None
    minutes: float = 0
    began: Days | None = None


class People:
    def __init__(self, roll: Roll, today: date) -> None:
        self._roll, self._today = roll, today
        self.visits: dict[str, Visit] = {}
        self.are_visits_wanted = False  # They are, where a table goes by them for its patients or dates.
        self._aged_by_visit: list[tuple[Person, re.Match[str] | None, Visit]] = []
        self._last_described: Person | None = None
        self._undescribed: dict[str, None] = {}
        self._surely_dead = set(words("dead")) - {"expired"}  # Prescriptions expire too.

    def learn(self, mapping: SheetMapping, at: SimpleNamespace, row: Row) -> None:
        if not (own_id := row[at.patient]):
            return
        if as_word(row[at.status]) in self._surely_dead:
            self._roll.mark_dead(own_id)
        visit = self._visit(own_id, at, row) if self.are_visits_wanted else None
        if DETAILS.isdisjoint(mapping.columns.values()):
            self._undescribed[own_id] = None
            return
        person = _person(own_id, mapping, at, row)
        age = None if person.born else _age(row, at.age, mapping)
        if visit and visit.year:
            self._aged_by_visit.append((person, age, visit))
            return
        if not person.born:
            person = _aged(person, age, row.days(at.date) or Days.on(self._today))
        if person != self._last_described:  # A row for each result repeats the patient's details.
            self._roll.add(person)
        self._last_described = person

    def enrol(self) -> None:
        self._date_visits()
        are_described = bool(self._roll.people)
        for own_id in self._undescribed:
            # Where the files list the patients, an id that they lack is a slip unless it is on file.
            if own_id not in self._roll.people and (not are_described or self._roll.is_stored(own_id)):
                self._roll.add(Person(own_id, identifiers=((OWN_ID, own_id),), estimated=True))

    def _visit(self, own_id: str, at: SimpleNamespace, row: Row) -> Visit:
        year, visit_id = row.figure(at.year), row[at.visit]
        visit = Visit(own_id, int(year) if year else None, row.figure(at.end_minutes) or 0)
        if visit_id and (year or visit_id not in self.visits):
            self.visits[visit_id] = visit
        return visit

    def _date_visits(self) -> None:
        """A lone visit is put in the middle of its year. The order of several is unknown, so each may be on any day."""
        by_patient: dict[str, list[Visit]] = defaultdict(list)
        for visit in self.visits.values():
            if visit.year:
                by_patient[visit.patient].append(visit)
        last_days = {}
        for own_id, visits in by_patient.items():
            for visit in visits:
                year = visit.year or 0
                visit.began = span_of(year, 7, 1) if len(visits) == 1 else span_of(year)
            last_days[own_id] = max(v.began.latest + timedelta(minutes=v.minutes) for v in visits if v.began)
        for person, age, visit in self._aged_by_visit:
            aged = _aged(person, age, visit.began) if visit.began and not person.born else person
            self._roll.add(replace(aged, as_of=last_days.get(person.id)))


def _person(own_id: str, mapping: SheetMapping, at: SimpleNamespace, row: Row) -> Person:
    name = row[at.full_name] or f"{row[at.given_name]} {row[at.family_name]}"
    deaths = [_death(row, key) for key, role in mapping.columns.items() if role == Role.DIED]
    return Person(
        own_id,
        " ".join(name.split()),
        SEXES.get(as_word(row[at.sex]), Sex.UNKNOWN),
        row.days(at.born, is_past=True),
        dead=any(deaths) or as_word(row[at.alive]) in (*words("no"), *words("dead")),
        died=next((death for death in deaths if isinstance(death, Days)), None),
        identifiers=((OWN_ID, own_id),),
    )


def _death(row: Row, column: str) -> Days | bool:
    word = as_word(row[column])
    if word in words("no") or word in words("alive"):
        return False
    if word in words("yes") or word in words("dead"):
        return True
    try:
        return row.days(column, is_past=True) or False
    except BadCell:
        if LIKE_A_DATE.search(word):
            return True  # A mistyped date is still a sign of death.
        raise


def _age(row: Row, column: str, mapping: SheetMapping) -> re.Match[str] | None:
    """`None` only if the cell says that there is none."""
    if row[column].lower() in NO_VALUE or row[column] in mapping.blanks:
        return None
    if not (found := AGE.fullmatch(row[column])) or int(found[2]) > OLDEST_YEARS:
        raise BadCell(f"Their {row.conventions.heading(column)} is not a number of years from 0 to {OLDEST_YEARS}.")
    return found


def _aged(person: Person, age: re.Match[str] | None, when: Days) -> Person:
    """ "> 89" and "90+" are ranges."""
    if not age:
        return person
    youngest = int(age[2]) + (age[1] == ">")
    oldest = OLDEST_YEARS if age[1] or age[3] else youngest
    born = Days(_years_before(when.earliest, oldest + 1) + timedelta(1), _years_before(when.latest, youngest))
    return replace(person, born=born, estimated=True)


def _years_before(day: date, years: int) -> date:
    return day.replace(year=day.year - years, day=min(day.day, 28) if day.month == 2 else day.day)
