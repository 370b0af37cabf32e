"""The one folder that holds a clinic's database, secret key, studies and index."""

import os
import secrets
from pathlib import Path

from platformdirs import user_data_path

DEMO_MARKER = "DEMO"
SECRET_KEY_FILE = "secret-key"


class WrongFolder(Exception):
    pass


def of_clinic() -> Path:
    return _from_environment("COHORTSCRIBE_DATA", default="clinic")


def of_demo() -> Path:
    return _from_environment("COHORTSCRIBE_DEMO_DATA", default="demo")


def holds_demo(folder: Path) -> bool:
    return (folder / DEMO_MARKER).exists()


def secret_key(folder: Path) -> str:
    """Empty until the folder is claimed, which Django allows for as long as nothing is signed."""
    path = folder / SECRET_KEY_FILE
    return path.read_text() if os.access(path, os.R_OK) else ""


def claim(folder: Path, *, by_command: str) -> None:
    """Make the folder ready, for its owner's eyes only, and keep invented and real patients apart."""
    folder.mkdir(parents=True, exist_ok=True)
    if by_command == "serve" and holds_demo(folder):
        raise WrongFolder(f"{folder} holds the demo. Set COHORTSCRIBE_DATA to another folder.")
    if by_command == "demo" and not holds_demo(folder):
        if any(folder.iterdir()):
            raise WrongFolder(f"{folder} holds other data. Set COHORTSCRIBE_DEMO_DATA to an empty folder.")
        (folder / DEMO_MARKER).write_text("The patients in this folder are invented.\n")
    if not secret_key(folder):
        folder.chmod(0o700)
        (folder / SECRET_KEY_FILE).touch(mode=0o600)
        (folder / SECRET_KEY_FILE).write_text(secrets.token_urlsafe(50))
    (folder / "scratch").mkdir(exist_ok=True)


def _from_environment(variable: str, *, default: str) -> Path:
    return Path(os.environ.get(variable) or user_data_path("cohortscribe") / default).expanduser().resolve()
