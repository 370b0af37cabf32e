import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from django.core import management
from django.core.management import CommandError, call_command, find_commands, get_commands

from clinic_app import cli, command_list
from ml import runtime

ROOT = Path(__file__).parents[1]
# Prints which of the slow libraries the command loaded.
WATCHED = """
import sys
from clinic_app import cli
cli.main()
print(sorted({"django", "boto3", "huey", "psycopg", "redis", "torch", "uvicorn"} & set(sys.modules)))
"""


def run(folder, *arguments):
    environment = os.environ | {"COHORTSCRIBE_DATA": str(folder / "clinic")}
    return subprocess.check_output([sys.executable, "-c", WATCHED, *arguments], cwd=ROOT, env=environment, text=True)


def test_the_help_lists_exactly_our_commands():
    ours = {name for name, app in get_commands().items() if app.startswith("clinic_app")}
    assert ours - set(find_commands(management.__path__[0])) == command_list.NAMES


def test_the_overview_needs_no_library(tmp_path):
    assert run(tmp_path, "--help") == f"{command_list.overview()}\n[]\n"


def test_the_help_of_a_command_has_its_own_options_and_starts_nothing(tmp_path):
    printed = run(tmp_path, "serve", "--help")
    assert "--no-worker" in printed
    assert "--pythonpath" not in printed
    assert printed.endswith("['django']\n")
    assert not any(tmp_path.iterdir())


def test_fetched_models_are_found_in_their_folder_and_a_missing_one_is_explained(tmp_path, monkeypatch):
    for name in runtime.PRETRAINED:
        (tmp_path / "source" / name).mkdir(parents=True)
        (tmp_path / "source" / name / "model.safetensors").write_text(name)
    monkeypatch.setenv("COHORTSCRIBE_PRETRAINED", str(tmp_path / "source"))
    call_command("fetch_models", tmp_path / "carried")

    monkeypatch.setenv("COHORTSCRIBE_PRETRAINED", str(tmp_path / "carried"))
    for name in runtime.PRETRAINED:
        assert (runtime.pretrained_folder(name) / "model.safetensors").read_text() == name
    monkeypatch.setenv("COHORTSCRIBE_PRETRAINED", str(tmp_path / "empty"))
    with pytest.raises(CommandError, match="on a machine with internet access"):
        call_command("fetch_models", tmp_path / "carried")


def test_the_manual_lists_every_environment_variable():
    source = "".join(path.read_text() for path in ROOT.glob("clinic_app/settings/*.py"))
    read = set(re.findall(r"""env\.\w+\(\s*"([A-Z_\d]+)\"""", source))
    table = (ROOT / "docs/reference/settings.md").read_text().partition("## Environment variables")[2]
    assert "DATABASE_URL" in read
    assert {name for name in read if f"`{name}`" not in table} == set()


def test_bad_input_to_any_command_is_a_message_and_not_a_stack_trace(monkeypatch):
    def lack_a_model(command, options):
        runtime.pretrained_folder(runtime.PRETRAINED[0])

    monkeypatch.setenv("COHORTSCRIBE_PRETRAINED", "nowhere")
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "")
    monkeypatch.setattr(cli, "_run", lack_a_model)
    monkeypatch.setattr(sys, "argv", ["cohortscribe", "analyse", "film.dcm"])
    with pytest.raises(SystemExit, match="fetch_models"):
        cli.main()
