"""Turns a recording's measurements into anchors, the numbers and words of a report, and places to look."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.special import expit

from ml.eeg import posterior, sleep, slowing
from ml.eeg.measuring import Interval, Measured
from ml.eeg.montages import MIN_ELECTRODES_IN_AVERAGE
from ml.eeg.positions import place_of
from ml.eeg.sleep import SLOWEST_WAKING_HZ, State
from ml.studies import Event

AGE_AT_NORMAL_RHYTHM, AGE_AT_ADULT_SPECTRUM = 4, 16
MAX_ASYMMETRY_PERCENT = 50
FEWEST_TRANSIENTS = 3
MAX_EVENTS_OF_A_KIND = 200
MIN_SECONDS_FOR_NORMAL, MIN_SHARE_SEEN_FOR_NORMAL, MAX_BAD_FOR_NORMAL = 60, 0.8, 1
ABNORMAL = ("Generalized Slowing", "Focal Slowing", "Epileptiform Discharges", "Seizure")


class Findings:
    """A score passes 0.5 at its threshold. An anchor has none unless it was found, or can be ruled out."""

    def __init__(self, measured: Measured, age_years: float | None) -> None:
        self.measured, self.age_years = measured, AGE_AT_ADULT_SPECTRUM if age_years is None else age_years
        self.scores: dict[str, float] = {}
        self.numbers: dict[str, float] = {}
        self.words: dict[str, str] = {}
        self.events: list[Event] = []
        self.remarks: list[str] = []

        states = sleep.states_of(measured.intervals)
        calm = np.array([not self._in_a_seizure(interval) for interval in measured.intervals])
        awake = list(compress(measured.intervals, calm & (states == State.AWAKE)))
        self._posterior_rhythm(awake)
        self._generalized_slowing(awake, slept=State.ASLEEP in states)
        self._focal_slowing(awake)
        self._sleep(*(list(compress(measured.intervals, states == state)) for state in (State.DROWSY, State.ASLEEP)))
        self._spikes(list(compress(measured.intervals, calm)))
        self._seizures()
        bursts = self._bursts(awake)
        self._bad_channels()
        self.may_be_normal = not bursts and self._is_seen_whole(awake)
        self._normality()

    def _posterior_rhythm(self, awake: Sequence[Interval]) -> None:
        if not (alert := posterior.most_alert([rhythm for interval in awake for rhythm in interval.rhythms])):
            self.remarks.append("No clear posterior rhythm was found.")
            return
        rhythm = alert[len(alert) // 2]
        self.numbers["posterior_rhythm_hz"] = round(rhythm.hz, 1)
        self.numbers["posterior_rhythm_microvolts"] = round(float(np.mean([*rhythm.microvolts.values()])))
        self._mark([Event("Posterior Rhythm", rhythm.start_seconds, rhythm.seconds, ("O1", "O2"))])
        if sides := posterior.left_and_right(alert):
            percent = self.numbers["posterior_asymmetry_percent"] = round(100 * (1 - min(sides) / max(sides)))
            self.words["posterior_symmetry"] = "asymmetric" if percent >= MAX_ASYMMETRY_PERCENT else "symmetric"
            if percent >= MAX_ASYMMETRY_PERCENT:
                self.words["posterior_lower_side"] = "left" if sides[0] < sides[1] else "right"

    def _generalized_slowing(self, awake: Sequence[Interval], *, slept: bool) -> None:
        if self.age_years < AGE_AT_NORMAL_RHYTHM:
            self.remarks.append("Slowing is not assessed under four years of age.")
            return
        hz, electrodes = self.numbers.get("posterior_rhythm_hz"), len(self.measured.electrodes)
        sound = [interval for interval in awake if electrodes - len(interval.bad) >= MIN_ELECTRODES_IN_AVERAGE]
        # In someone who slept, only a waking rhythm shows that a slow interval is not more sleep.
        usable = [interval for interval in sound if interval.bipolar.any() and (interval.rhythms or not slept)]
        if not usable:
            self.remarks.append("Slowing is not assessed without waking EEG from eight sound electrodes.")
            return
        found = slowing.generalized(usable, with_network=electrodes >= slowing.MIN_ELECTRODES_FOR_NETWORK)
        logits = [found.logit] if self.age_years >= AGE_AT_ADULT_SPECTRUM else []  # Theta is normal in a child.
        if hz and (hz < SLOWEST_WAKING_HZ or not logits):
            logits.append(2 * (SLOWEST_WAKING_HZ - hz))
        if logits and self._score("Generalized Slowing", max(logits)):
            self._describe_slowing("Generalized Slowing", found)
            if not hz:
                self.remarks.append("Check that the patient is awake: sleep without spindles looks like slowing.")

    def _focal_slowing(self, awake: Sequence[Interval]) -> None:
        if not (awake and self.measured.has_sides and (found := slowing.focal(awake))):
            return
        # Where the other side has lost its rhythm, that side may be the abnormal one.
        if self.words.get("posterior_lower_side") in (None, place_of(found.electrode)["side"]):
            self._score("Focal Slowing", found.logit)
            self._describe_slowing("Focal Slowing", found)
            self._place("focal_slowing", found.electrode)

    def _describe_slowing(self, anchor: str, found: slowing.Slowing) -> None:
        key = anchor.lower().replace(" ", "_")
        self.numbers[f"{key}_hz"], self.words[f"{key}_band"] = found.hz, found.band
        self._mark(_joined(anchor, found.intervals, (found.electrode,) if found.electrode else ()))

    def _sleep(self, drowsy: Sequence[Interval], asleep: Sequence[Interval]) -> None:
        if not (centre := self.measured.centre):
            return
        channel = (centre.partition("-")[0],)
        run = sleep.most_spindles_in_a_run(self.measured.intervals)
        if self._score("Spindles", run - sleep.SPINDLES_THAT_MEAN_SLEEP + 0.5):
            spindles = [spindle for interval in self.measured.intervals for spindle in interval.spindles]
            self.numbers["spindles"] = len(spindles)
            self.numbers["spindle_hz"] = round(2 * float(np.median([spindle.hz for spindle in spindles]))) / 2
            self._mark([Event("Spindles", round(s.start_seconds, 2), s.seconds, channel) for s in spindles])
        for anchor, key, intervals in (("Sleep", "sleep_minutes", asleep), ("Drowsiness", "drowsy_minutes", drowsy)):
            if intervals:
                minutes = self.numbers[key] = round(sum(interval.seconds for interval in intervals) / 60, 1)
                self._score(anchor, minutes)
                self._mark(_joined(anchor, intervals))
        waves = sorted(at for interval in (*drowsy, *asleep) for at in interval.vertex_waves)
        if len(waves) >= FEWEST_TRANSIENTS:
            self._score("Vertex Waves", float(np.log(len(waves) / 2)))
            self.numbers["vertex_waves"] = len(waves)
            self._mark([Event("Vertex Waves", round(at - 0.2, 2), 0.4, ("Cz",)) for at in waves])

    def _spikes(self, intervals: Sequence[Interval]) -> None:
        spikes = [spike for interval in intervals for spike in interval.spikes]
        foci = Counter(electrode for _, electrode in spikes)
        if spikes := [(at, electrode) for at, electrode in spikes if foci[electrode] >= FEWEST_TRANSIENTS]:
            self._score("Epileptiform Discharges", float(np.log(len(spikes) / 2)))
            self.numbers["spikes"] = len(spikes)
            self._mark([Event("Epileptiform Discharges", round(at - 0.1, 2), 0.4, (name,)) for at, name in spikes])
            if len({place_of(electrode).get("side") for _, electrode in spikes}) == 1:
                self.words["spike_electrode"] = max(foci, key=foci.__getitem__)
                self._place("spike", self.words["spike_electrode"])

    def _seizures(self) -> None:
        if not (found := self.measured.seizures):
            return
        if not self.measured.has_sides:
            found = [replace(seizure, electrode=None) for seizure in found]
        longest = max(found, key=lambda seizure: seizure.seconds)
        self._score("Seizure", longest.seconds / 20)
        self.numbers["seizure_candidate_start_seconds"] = round(longest.start_seconds)
        self.numbers |= {"seizure_candidate_seconds": longest.seconds, "seizure_hz": round(2 * longest.hz) / 2}
        if longest.electrode:
            self._place("seizure", longest.electrode)
        self._mark([Event("Seizure", s.start_seconds, s.seconds, (s.electrode,) if s.electrode else ()) for s in found])
        self.remarks.append("A high, rhythmic run may be a seizure, or may be artefact or hyperventilation.")

    def _bursts(self, awake: Sequence[Interval]) -> list[Event]:
        """Only while awake, since high waves are usual in sleep."""
        bursts = [
            Event("High Voltage", run.start_seconds, run.seconds)
            for run in self.measured.bursts
            if any(interval.start_seconds <= run.start_seconds < interval.end_seconds for interval in awake)
        ]
        if bursts:
            self.numbers["high_voltage_bursts"] = len(bursts)
            self._mark(bursts)
            self.remarks.append("A burst of high voltage may be artefact, or may be spike and wave.")
        return bursts

    def _bad_channels(self) -> None:
        intervals = self.measured.intervals
        if flat_seconds := self.measured.flat_seconds:
            self.remarks.append(f"Every electrode is flat for {flat_seconds:g} s, which was not assessed.")
        if bad := [name for name in self.measured.electrodes if any(name in each.bad for each in intervals)]:
            self.words["bad_channels"] = ", ".join(bad)
            spells = (_joined("Bad Channel", [each for each in intervals if name in each.bad], (name,)) for name in bad)
            self._mark([event for events in spells for event in events])

    def _is_seen_whole(self, awake: Sequence[Interval]) -> bool:
        def seen_seconds(intervals: Sequence[Interval]) -> float:
            return sum(interval.seconds for interval in intervals if len(interval.bad) <= MAX_BAD_FOR_NORMAL)

        seconds = self.measured.flat_seconds + sum(interval.seconds for interval in self.measured.intervals)
        return (
            self.measured.has_sides
            and len(self.measured.electrodes) >= slowing.MIN_ELECTRODES_FOR_NETWORK
            and seen_seconds(awake) >= MIN_SECONDS_FOR_NORMAL
            and seen_seconds(self.measured.intervals) >= MIN_SHARE_SEEN_FOR_NORMAL * seconds
        )

    def _normality(self) -> None:
        """Proposed only on a whole head with a normal, symmetric rhythm, and nothing else to look at."""
        worst = max(self.scores.get(anchor, 0) for anchor in ABNORMAL)
        is_symmetric = self.words.get("posterior_symmetry") == "symmetric"
        if worst > 0.5 or (self.may_be_normal and is_symmetric and "Generalized Slowing" in self.scores):
            self.scores["Normality"] = 1 - worst

    def _in_a_seizure(self, interval: Interval) -> bool:
        return any(
            seizure.start_seconds < interval.end_seconds
            and interval.start_seconds < seizure.start_seconds + seizure.seconds
            for seizure in self.measured.seizures
        )

    def _score(self, anchor: str, logit: float) -> bool:
        self.scores[anchor] = float(expit(logit))
        return logit > 0

    def _place(self, key: str, electrode: str) -> None:
        self.words |= {f"{key}_{aspect}": word for aspect, word in place_of(electrode).items()}

    def _mark(self, events: Sequence[Event]) -> None:
        """A long recording's are thinned evenly; the counts are of them all."""
        self.events += events[:: -(-len(events) // MAX_EVENTS_OF_A_KIND)]


def _joined(anchor: str, intervals: Iterable[Interval], channels: tuple[str, ...] = ()) -> list[Event]:
    spans: list[list[float]] = []
    for interval in intervals:
        if spans and interval.start_seconds - spans[-1][1] < 1:
            spans[-1][1] = interval.end_seconds
        else:
            spans.append([interval.start_seconds, interval.end_seconds])
    return [Event(anchor, start, end - start, channels) for start, end in spans]
