"""Patients and what their records say."""
