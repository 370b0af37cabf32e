"""Django settings, a module for each subject. docs/reference/settings.md lists the environment variables."""

from clinic_app.settings.base import *  # noqa: F403
from clinic_app.settings.files import *  # noqa: F403
from clinic_app.settings.network import *  # noqa: F403
from clinic_app.settings.services import *  # noqa: F403
from clinic_app.settings.sign_in import *  # noqa: F403
from clinic_app.settings.web import *  # noqa: F403
