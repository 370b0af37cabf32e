"""The product's settings, with a data folder that is thrown away."""

import atexit
import os
import shutil
import tempfile

from clinic_app import data_folder

os.environ["COHORTSCRIBE_DATA"] = tempfile.mkdtemp(prefix="cohortscribe-tests-")
os.environ["COHORTSCRIBE_REGISTRY"] = ""  # No test, nor any server that one starts, may call the real registry.
atexit.register(shutil.rmtree, os.environ["COHORTSCRIBE_DATA"], ignore_errors=True)
data_folder.claim(data_folder.of_clinic(), by_command="test")

from clinic_app.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
SERVESTATIC_AUTOREFRESH = True  # Otherwise each test client lists every static file.
