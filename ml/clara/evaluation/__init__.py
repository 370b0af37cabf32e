"""The tables of `manage.py evaluate completion`."""
