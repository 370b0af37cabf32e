"""What the other settings build on: the environment, the folders and the clock."""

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

DEBUG = env.bool("COHORTSCRIBE_DEBUG", default=False)
SECRET_KEY = data_folder.secret_key(DATA_DIR)
TIME_ZONE = env.str("COHORTSCRIBE_TIME_ZONE", default="") or get_localzone_name()
USE_I18N = False

REGISTRY_URL = env.str("COHORTSCRIBE_REGISTRY", default="https://clinicaltrials.gov/api/v2")
