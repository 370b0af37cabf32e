from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from ml.errors import BadInput
from ml.runtime import prefer_checkpoints_in

TRAINERS = {
    "deepenroll": "clinic_app.trials.training",
    "tagger": "ml.deepenroll.tagging.training",
    "edit": "clinic_app.reports.training",
    "xray": "ml.xray.training",
    "eeg": "ml.eeg.training",
}


class Command(BaseCommand):
    help = "Rebuild a model's checkpoint. This clinic uses it in place of the shipped one from its next start."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("model", choices=TRAINERS)
        parser.add_argument("--data", type=Path, required=True, help="the data sets, laid out as in docs/models.md")
        parser.add_argument("--output", type=Path, default=settings.MODELS_DIR, help="default: %(default)s")
        parser.add_argument("--encoder", help="deepenroll only: the Hugging Face name of a BERT to read text with")

    def handle(self, *, model: str, data: Path, output: Path, encoder: str | None, **options: Any) -> None:
        if encoder and model != "deepenroll":
            raise CommandError("Only deepenroll has a choice of encoder.")
        prefer_checkpoints_in(output)  # The edit model must learn from the encoders that it will run with.
        try:
            import_module(TRAINERS[model]).train(data, output, **({"encoder": encoder} if encoder else {}))
        except FileNotFoundError as error:
            raise CommandError(f"Training needs {error.filename or error}; see docs/models.md.") from error
        except BadInput as error:
            raise CommandError(error) from error
        self.stderr.write(f"Wrote the {model} checkpoint to {output}.", style_func=str)
