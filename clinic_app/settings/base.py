"""What the other settings build on: the environment, the folders and the clock."""

import os
from pathlib import Path

import environ
from tzlocal import get_localzone_name

from clinic_app import data_folder

env = environ.Env()

PACKAGE_DIR = Path(__file__).parents[1]
# The wheel carries templates, static files and fixtures inside the package; a checkout has them beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
FIXTURES_DIR = ASSETS_DIR / "fixtures"
DATA_DIR = data_folder.of_clinic()
SCRATCH_DIR = DATA_DIR / "scratch"
MODELS_DIR = DATA_DIR / "models"
IS_DEMO = data_folder.holds_demo(DATA_DIR)
if IS_DEMO:
    # Whatever else the shell holds, the demo stays on loopback, and away from a clinic's database, queue and storage.
    _harmless = {f"COHORTSCRIBE_{name}" for name in ("DEBUG", "LOG_LEVEL", "REGISTRY", "TIME_ZONE")}
    env.ENVIRON = {name: value for name, value in os.environ.items() if name in _harmless}


def switch(variable: str) -> bool:
    """`env.bool` takes any word that it does not know for "off", which would quietly drop a safeguard."""
    given = env.str(variable, default="").strip().lower()
    if given not in (*env.BOOLEAN_TRUE_STRINGS, "", "0", "false", "no", "off"):
        raise SystemExit(f"{variable} must be 1 or 0.")
    return given in env.BOOLEAN_TRUE_STRINGS


def whole_number(variable: str, *, default: int) -> int:
    given = env.str(variable, default="").strip() or str(default)
    if not (given.isdecimal() and len(given) < 10):
        raise SystemExit(f"{variable} must be a whole number, such as {default}.")
    return int(given)


DEBUG = switch("COHORTSCRIBE_DEBUG")
SHARED_SECRET_KEY = env.str("COHORTSCRIBE_SECRET_KEY", default="")
SECRET_KEY = SHARED_SECRET_KEY or data_folder.secret_key(DATA_DIR)
TIME_ZONE = env.str("COHORTSCRIBE_TIME_ZONE", default="") or get_localzone_name()
USE_I18N = False

REGISTRY_URL = env.str("COHORTSCRIBE_REGISTRY", default="https://clinicaltrials.gov/api/v2")
