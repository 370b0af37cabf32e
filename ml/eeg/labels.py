"""How a page words an EEG's measurements."""

from dataclasses import dataclass
from string import Formatter

from ml.studies import Analysis

# For each kind of event, a label and the parts of its text. A part is left out unless all that it names was measured.
WORDING = {
    "Posterior Rhythm": (
        "Posterior rhythm",
        (
            "{posterior_rhythm_hz:g} Hz",
            "{posterior_rhythm_microvolts:g} µV",
            "{posterior_symmetry}",
            "lower on the {posterior_lower_side}",
        ),
    ),
    "Generalized Slowing": ("Generalized slowing", ("{generalized_slowing_hz:g} Hz {generalized_slowing_band}",)),
    "Focal Slowing": ("Focal slowing?", ("{focal_slowing_hz:g} Hz", "{focal_slowing_side} {focal_slowing_region}")),
    "Epileptiform Discharges": ("Spikes?", ("{spikes:g}", "{spike_side} {spike_region}", "most at {spike_electrode}")),
    "Seizure": (
        "Seizure?",
        ("{seizure_candidate_seconds:g} s", "{seizure_hz:g} Hz", "{seizure_side} {seizure_region}"),
    ),
    "High Voltage": ("High-voltage bursts", ("{high_voltage_bursts:g}",)),
    "Drowsiness": ("Drowsy?", ("{drowsy_minutes:g} min",)),
    "Sleep": ("Sleep", ("{sleep_minutes:g} min",)),
    "Spindles": ("Spindles", ("{spindles:g} at {spindle_hz:g} Hz",)),
    "Vertex Waves": ("Vertex waves?", ("{vertex_waves:g}",)),
    "Bad Channel": ("Bad channels", ("{bad_channels}",)),
}


@dataclass(frozen=True)
class Line:
    """`anchor` is that of the events which show it on the trace."""

    anchor: str
    label: str
    text: str


def measurement_lines(analysis: Analysis) -> list[Line]:
    known = {**analysis.measurements, **analysis.words}
    lines = []
    for anchor, (label, parts) in WORDING.items():
        whole = [part for part in parts if all(name in known for _, name, *_ in Formatter().parse(part) if name)]
        if whole:
            lines.append(Line(anchor, label, ", ".join(whole).format_map(known)))
    return lines
