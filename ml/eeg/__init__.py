"""EEG: `edf.read_recording` opens a file, `pages.read_page` draws on it, and `analysis.analyse_recording` reads it."""
