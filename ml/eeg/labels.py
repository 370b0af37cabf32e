"""How a page names each key of an EEG's `Analysis.measurements`: (label, unit)."""

MEASUREMENTS = {
    "posterior_rhythm_hz": ("Posterior rhythm", "Hz"),
    "posterior_rhythm_microvolts": ("Its bipolar voltage", "µV"),
    "spindles": ("Spindles found", ""),
    "seizure_candidate_start_seconds": ("Seizure candidate at", "s"),
    "seizure_candidate_seconds": ("Its length", "s"),
}
