from django.apps import AppConfig
from django.conf import settings
from django.core.checks import Tags, register

from clinic_app.server.checks import safe_beyond_loopback
from ml.language import site_vocabulary
from ml.runtime import prefer_checkpoints_in


class ClinicConfig(AppConfig):
    name = "clinic_app"

    def ready(self) -> None:
        register(safe_beyond_loopback, Tags.security, deploy=True)
        prefer_checkpoints_in(settings.MODELS_DIR)
        site_vocabulary.use_folder(settings.DATA_DIR)
