"""The `cohortscribe` command."""

import os
import sys
import tempfile

from django.core.management import execute_from_command_line

from clinic_app import data_folder

LEAVE_THE_DATA_FOLDER_ALONE = {
    "match",
    "complete",
    "analyse",
    "train",
    "evaluate",
    "help",
    "version",
    "--version",
    "check",
}


def main() -> None:
    command, *options = sys.argv[1:] or ["help"]
    os.environ["DJANGO_SETTINGS_MODULE"] = "clinic_app.settings"
    if command == "demo":
        # Settings name the database, so the choice of folder has to come before them.
        os.environ["COHORTSCRIBE_DATA"] = str(data_folder.of_demo())
    needs_data = command not in LEAVE_THE_DATA_FOLDER_ALONE or "--site" in options
    if needs_data and not {"-h", "--help"} & {command, *options}:
        try:
            data_folder.claim(data_folder.of_clinic(), by_command=command)
        except (OSError, data_folder.WrongFolder) as error:
            sys.exit(f"Cannot use the data folder: {error}")
        tempfile.tempdir = str(data_folder.of_clinic() / "scratch")  # So that no library leaves patient data elsewhere.
    execute_from_command_line()
