"""The `cohortscribe` command. It imports Django only once it knows that Django is needed."""

import atexit
import gc
import os
import sys
import tempfile

from clinic_app import __version__, command_list, data_folder
from clinic_app.backends import full_disk
from clinic_app.server import loading
from ml.errors import BadInput

HELP = {"help", "-h", "--help"}
LEAVE_THE_DATA_FOLDER_ALONE = {"match", "complete", "analyse", "train", "evaluate", "fetch_models", "help"}
SERVICES = {"serve", "demo", "worker"}
DJANGO_OPTIONS = {"--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color"}
DJANGO_OPTIONS |= {"--force-color", "--skip-checks"}


def main() -> None:
    command, *options = sys.argv[1:] or ["help"]
    os.environ["DJANGO_SETTINGS_MODULE"] = "clinic_app.settings"
    if command in HELP and not options:
        sys.stdout.write(command_list.overview() + "\n")
    elif command in ("version", "--version"):
        sys.stdout.write(__version__ + "\n")
    elif command in HELP and options[0] in command_list.NAMES:
        _explain(options[0])
    elif command in command_list.NAMES and options in (["-h"], ["--help"]):
        _explain(command)
    else:
        try:
            with full_disk.exit_if_full():
                _run(command, options)
        except BadInput as error:
            sys.exit(str(error))


def _explain(name: str) -> None:
    from django.core.management import ManagementUtility

    _set_up_django()
    command = ManagementUtility().fetch_command(name)
    command.suppressed_base_arguments = DJANGO_OPTIONS
    command.print_help("cohortscribe", name)


def _run(command: str, options: list[str]) -> None:
    from django.core.management import execute_from_command_line

    from clinic_app.server import logs

    if command == "demo":
        # Settings name the database, so the choice of folder has to come before them.
        os.environ["COHORTSCRIBE_DATA"] = str(data_folder.of_demo())
    if needs_data := _needs_data(command, options):
        try:
            data_folder.claim(data_folder.of_clinic(), by_command=command)
        except (OSError, data_folder.WrongFolder) as error:
            sys.exit(f"Cannot use the data folder: {error}")
        tempfile.tempdir = str(data_folder.of_clinic() / "scratch")  # So that no library leaves patient data elsewhere.
    _set_up_django()
    if command in SERVICES:
        logs.capture_stray_output()
    if needs_data and command != "restore":  # It must find the storage empty.
        from clinic_app.storage import start

        start.prepare()
    atexit.register(gc.freeze)  # Collecting all that was loaded would delay the exit by a fifth of a second.
    execute_from_command_line(["cohortscribe", command, *options])


def _needs_data(command: str, options: list[str]) -> bool:
    if {"-h", "--help"} & {command, *options} or (command == "restore" and "--check" in options):
        return False
    return command not in LEAVE_THE_DATA_FOLDER_ALONE or "--site" in options


def _set_up_django() -> None:
    import django

    with loading.for_good():
        django.setup()
