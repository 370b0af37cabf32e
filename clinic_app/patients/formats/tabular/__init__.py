"""Records as CSV files or Excel sheets: Synthea's, OMOP's, MIMIC-IV's and a clinic's own."""
