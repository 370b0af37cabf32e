"""Search, import and refresh from ClinicalTrials.gov."""
