"""Promises that the project makes as a whole."""

import json
import os
import subprocess
import sys
from pathlib import Path

from django.core.management import call_command

ROOT = Path(__file__).parents[1]


def test_the_migrations_describe_the_models(db, capsys):
    call_command("makemigrations", check=True, dry_run=True)
    assert "No changes" in capsys.readouterr().out


def test_the_api_schema_is_valid_and_complete(db, capsys):
    call_command("spectacular", validate=True, fail_on_warn=True, format="openapi-json")
    taken = json.loads(capsys.readouterr().out)["paths"]["/api/trials/import/"]["post"]["requestBody"]["content"]
    assert next(iter(taken)) == "multipart/form-data"  # So that the reference page offers a file picker.


def test_starting_loads_no_model_library_touches_no_data_and_leaves_debug_off(tmp_path):
    program = """
import sys, django
django.setup()
import clinic_app.urls
from django.conf import settings
print(settings.DEBUG, {"torch", "transformers", "scipy", "plotly", "typst"} & set(sys.modules))
"""
    environment = os.environ | {"COHORTSCRIBE_DATA": str(tmp_path), "DJANGO_SETTINGS_MODULE": "clinic_app.settings"}
    environment.pop("COHORTSCRIBE_DEBUG", None)
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, env=environment, text=True)
    assert printed == "False set()\n"
    assert not any(tmp_path.iterdir())
