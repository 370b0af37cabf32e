"""The Cohortscribe web application."""
