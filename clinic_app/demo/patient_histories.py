"""Invents one patient. The same number always gives the same history, counted back from today."""

import math
from datetime import date, timedelta
from random import Random
from typing import Any

from clinic_app.demo.patient_profiles import Condition, Profiles
from ml.language.notes import read_note
from ml.records import Code, Concept, Days, Fact, Kind, Person, Quantity, Sex, Status, Subject, System

ISSUER = "demo"
YEAR = 365.25
SMOKING_STATUS = Concept(Kind.MEASUREMENT, "Tobacco smoking status", (Code(System.LOINC, "72166-2"),))
LOST_TO_FOLLOW_UP = 0.1
ORDERED_AT_A_VISIT = 0.72
DRUG_STOPPED = 0.08
HAS_A_NOTE = 0.4
YEARS_TO_DEVELOP = 6


class History:
    """Times are in days before today, so a larger one is earlier."""

    def __init__(self, number: int, profiles: Profiles, today: date) -> None:
        self._random, self._profiles, self._today = Random(number), profiles, today
        self._id = f"D{number:05}"
        self._sex = self._random.choice((Sex.FEMALE, Sex.MALE))
        self._age = self._random.triangular(18, 93, 68)
        self._latest: dict[str, str] = {}
        self.facts: list[Fact] = []

        is_lost = self._happens(LOST_TO_FOLLOW_UP)
        self._last_seen = self._random.randint(200, 900) if is_lost else self._random.randint(2, 75)
        self._onsets = self._draw_onsets()
        self._conditions = {key: profiles.conditions[key] for key in self._onsets}
        self._visits = self._draw_visits()
        self._add_conditions()
        self._add_drugs()
        self._add_background()
        self._add_measurements()
        self._add_note()
        self.person = self._draw_person()

    def _draw_person(self) -> Person:
        random, profiles = self._random, self._profiles
        given = random.choice(profiles.female_names if self._sex == Sex.FEMALE else profiles.male_names)
        dead = self._happens(sum(condition.death_chance for condition in self._conditions.values()))
        return Person(
            id=self._id,
            name=f"{given} {random.choice(profiles.family_names)}",
            sex=self._sex,
            born=self._day(int(self._age * YEAR)),
            dead=dead,
            died=self._day(random.randint(1, self._last_seen)) if dead else None,
            identifiers=((ISSUER, self._id),),
        )

    def _draw_onsets(self) -> dict[str, int]:
        onsets: dict[str, int] = {}
        for key, condition in self._profiles.conditions.items():
            youngest, full_age = condition.ages
            chance = condition.chance * min(1, (self._age - youngest) / (full_age - youngest))
            chance *= math.prod(factor for risk, factor in condition.risks.items() if risk in onsets)
            is_possible = condition.sex in (None, self._sex) and condition.after in (None, *onsets)
            if is_possible and onsets.keys().isdisjoint(condition.not_with) and self._happens(min(chance, 0.9)):
                earliest = onsets[condition.after] if condition.after else (self._age - youngest) * YEAR
                since_onset = self._random.gammavariate(1.5, condition.years * YEAR / 1.5)
                onsets[key] = self._last_seen + int(since_onset % max(1, earliest - self._last_seen))
        return onsets

    def _draw_visits(self) -> list[int]:
        """Earliest first. Those with more to follow are seen more often."""
        followed = sum(bool(condition.levels or condition.follows) for condition in self._conditions.values())
        visits = [self._last_seen]
        for _ in range(min(5, 1 + followed)):
            visits.append(visits[-1] + int(self._random.uniform(0.7, 1.3) * max(120, 400 - 70 * followed)))
        return visits[::-1]

    def _add_conditions(self) -> None:
        for key, condition in self._conditions.items():
            onset = self._onsets[key]
            self._add_course(condition.concept, onset, self._end_of(condition, onset))
            for name, chance in condition.procedures.items():
                if self._happens(chance):
                    day = max(self._last_seen, onset - self._random.randint(0, condition.lasts_days or 90))
                    self._add_course(Concept(Kind.PROCEDURE, name), day, day)

    def _add_drugs(self) -> None:
        taken = set()
        for key, condition in self._conditions.items():
            onset = self._onsets[key]
            for group_key, chance in (condition.drugs | condition.long_term_drugs).items():
                group = self._profiles.drugs[group_key]
                if group_key in taken or self._onsets.keys() & group.not_with or not self._happens(chance):
                    continue
                is_immediate = condition.lasts_days or chance > 0.8
                start = onset if is_immediate else self._random.randint(self._last_seen, onset)
                end = self._end_of(condition, onset) if group_key in condition.drugs else None
                if not condition.lasts_days and chance < 0.9 and self._happens(DRUG_STOPPED):
                    end = self._random.randint(self._last_seen, start)
                if end is None:
                    taken.add(group_key)
                drug = Concept(Kind.MEDICATION, self._random.choice(group.names))
                self._add_course(drug, start, end, route=group.route)

    def _add_background(self) -> None:
        first_visit = self._visits[0]
        for name, chance in self._profiles.allergies.items():
            if self._happens(chance):
                self._add(Concept(Kind.ALLERGY, name), first_visit)
        for name, chance in self._profiles.family_history.items():
            if self._happens(chance):
                fields = {"status": Status.MENTIONED, "subject": Subject.FAMILY, "result": "Mother"}
                self._add(Concept(Kind.CONDITION, name), first_visit, **fields)
        smoking = next((c.smoking for c in self._conditions.values() if c.smoking), "Never smoker")
        self._add(SMOKING_STATUS, self._last_seen, start=self._day(self._last_seen), result=smoking)

    def _add_measurements(self) -> None:
        self._height_cm = self._within_limits("height", self._healthy_level("height"))
        self._add_value("height", self._height_cm, self._visits[0])
        for key, measurement in self._profiles.measurements.items():
            followers = [k for k, c in self._conditions.items() if key in c.levels or key in c.follows]
            if not (followers or measurement.routine):
                continue
            healthy = self._healthy_level(key)
            courses = [
                (self._onsets[k], self._random.gauss(*spread[:2]), spread[2] * self._random.uniform(-1, 3))
                for k in followers
                if (spread := self._conditions[k].levels.get(key))
            ]
            for visit in self._visits:
                is_followed = any(self._onsets[k] >= visit for k in followers)
                is_last = visit == self._last_seen
                ordered = (0.92 if is_last else ORDERED_AT_A_VISIT) if is_followed else 0
                if self._happens(max(ordered, measurement.routine)):
                    level = healthy
                    for onset, diseased, drift in courses:
                        developed = max(0, min(1, 1 - (visit - onset) / (YEARS_TO_DEVELOP * YEAR)))
                        level += developed * (diseased - drift * (visit - self._last_seen) / YEAR - level)
                    reading = self._random.gauss(level, measurement.noise)
                    self._add_reading(key, self._within_limits(key, reading), visit)

    def _add_reading(self, key: str, value: float, visit: int) -> None:
        self._add_value(key, value, visit)
        if key == "bmi":
            self._add_value("weight", value * (self._height_cm / 100) ** 2, visit)
        elif key == "systolic":
            self._add_value("diastolic", self._random.gauss(26 + 0.41 * value, 4), visit)
        elif key == "egfr":
            self._add_value("creatinine", _creatinine_mg_dl(value, self._age - visit / YEAR, self._sex), visit)

    def _add_value(self, key: str, value: float, visit: int) -> None:
        measurement = self._profiles.measurements[key]
        value = round(value, measurement.digits)
        self._latest[key] = f"{value:g}"
        quantity = Quantity(value, value, measurement.unit, *measurement.normal)
        self._add(measurement.concept, visit, start=self._day(visit), quantity=quantity)

    def _add_note(self) -> None:
        sentences = [sentence for condition in self._conditions.values() for sentence in condition.note]
        if not (sentences and self._happens(HAS_A_NOTE)):
            return
        measured_today = {fact.concept for fact in self.facts if fact.start == self._day(self._last_seen)}
        old = [f"{{{key}}}" for key, each in self._profiles.measurements.items() if each.concept not in measured_today]
        text = " ".join(s.format_map(self._latest) for s in sentences if not any(blank in s for blank in old))
        text += " " + self._random.choice(self._profiles.closing_sentences)
        written = self._day(self._last_seen).earliest
        note = read_note(text, patient=self._id, written=written, source="DocumentReference/1", visit=str(written))
        self.facts += note.facts

    def _healthy_level(self, key: str) -> float:
        measurement = self._profiles.measurements[key]
        shift = measurement.men_add * (self._sex == Sex.MALE) + measurement.per_decade * (self._age - 60) / 10
        return self._random.gauss(*measurement.level) + shift

    def _within_limits(self, key: str, value: float) -> float:
        """Reflected rather than clipped, so that readings do not pile up on a limit."""
        lowest, highest = self._profiles.measurements[key].limits
        return float(min(highest, lowest + abs(value - lowest)))

    def _end_of(self, condition: Condition, onset: int) -> int | None:
        return max(self._last_seen, onset - condition.lasts_days) if condition.lasts_days else None

    def _add_course(self, concept: Concept, start: int, end: int | None, **fields: Any) -> None:
        ending: dict[str, Any] = {} if end is None else {"status": Status.ENDED, "end": self._day(end)}
        self._add(concept, start, start=self._day(start), **ending, **fields)

    def _add(self, concept: Concept, recorded: int, **fields: Any) -> None:
        day = self._today - timedelta(recorded)
        source = f"{concept.kind.capitalize()}/{len(self.facts) + 1}"
        self.facts.append(Fact(self._id, concept, recorded=day, visit=str(day), source=source, **fields))

    def _day(self, days_ago: int) -> Days:
        return Days.on(self._today - timedelta(days_ago))

    def _happens(self, chance: float) -> bool:
        return self._random.random() < chance


def _creatinine_mg_dl(egfr: float, age: float, sex: Sex) -> float:
    """The CKD-EPI 2021 equation, solved for creatinine."""
    knee, slope_below, factor = (0.7, -0.241, 1.012) if sex == Sex.FEMALE else (0.9, -0.302, 1.0)
    ratio = egfr / (142 * 0.9938**age * factor)
    return max(0.5, knee * ratio ** (1 / (slope_below if ratio > 1 else -1.2)))
