"""The demo clinic. Every patient, trial and recording in it is invented."""
