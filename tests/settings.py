"""The product's settings, with a data folder that is thrown away."""

import atexit
import os
import shutil
import tempfile
from unittest.mock import patch

from clinic_app import data_folder

os.environ["COHORTSCRIBE_DATA"] = tempfile.mkdtemp(prefix="cohortscribe-tests-")
os.environ["COHORTSCRIBE_REGISTRY"] = ""  # No test, nor any server that one starts, may call the real registry.
atexit.register(shutil.rmtree, os.environ["COHORTSCRIBE_DATA"], ignore_errors=True)
data_folder.claim(data_folder.of_clinic(), by_command="test")

SERVICES, _services = None, {}
for _variable in ("DATABASE_URL", "REDIS_URL", "COHORTSCRIBE_STORAGE"):  # Those of a real clinic.
    os.environ.pop(_variable, None)
if _urls := os.environ.get("COHORTSCRIBE_TEST_SERVICES"):
    from tests.services.servers import Services

    SERVICES = Services(*_urls.split())
    _number = 1 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    _services = SERVICES.environment(f"process_{_number}", redis_database=_number)

# Only while the settings are read: a process that a test starts is another clinic.
with patch.dict(os.environ, _services):
    from clinic_app.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
