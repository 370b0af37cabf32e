from argparse import ArgumentParser
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError, call_command

from clinic_app.commands import PlainCommand
from clinic_app.storage import cache, site_models
from ml.runtime import prefer_checkpoints_in

TRAINERS = {
    "deepenroll": "clinic_app.trials.training",
    "tagger": "ml.deepenroll.tagging.training",
    "edit": "clinic_app.reports.training.edit",
    "xray": "clinic_app.reports.training.xray",
    "eeg": "clinic_app.reports.training.eeg",
}


class Command(PlainCommand):
    help = "Rebuild a model's checkpoint. This clinic uses it in place of the shipped one from its next start."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("model", choices=TRAINERS)
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument(
            "--data",
            type=Path,
            help="the public data sets, laid out as in docs/models.md; or, for edit, xray and eeg, a folder of studies "
            "each beside a .txt report",
        )
        source.add_argument("--site", action="store_true", help="learn from this clinic's own decisions or reports")
        parser.add_argument("--output", type=Path, default=settings.MODELS_DIR, help="default: %(default)s")
        parser.add_argument(
            "--encoder", help="deepenroll only: a BERT to read text with, by Hugging Face name or folder"
        )

    def handle(self, *, model: str, data: Path | None, output: Path, encoder: str | None, **options: Any) -> None:
        if encoder and (model != "deepenroll" or not data):
            raise CommandError(
                "Only deepenroll has a choice of encoder, and only when it is trained afresh from --data."
            )
        if model == "tagger" and not data:
            raise CommandError("A clinic has no labels for the tagger. Train it from --data.")
        if not data:
            call_command("migrate", verbosity=0)
        prefer_checkpoints_in(output)  # The edit model must learn from the encoders that it will run with.
        trainer, choices = import_module(TRAINERS[model]), {"encoder": encoder} if encoder else {}
        try:
            with ExitStack() as stack:
                if output.resolve() == settings.MODELS_DIR:
                    stack.enter_context(site_models.published())
                if not data:
                    stack.enter_context(cache.held())  # Training reads each study many times.
                outcome = trainer.train(data, output, **choices) if data else trainer.train_on_site(output)
        except FileNotFoundError as error:
            raise CommandError(f"Training needs {error.filename or error}; see docs/models.md.") from error
        self.stderr.write(outcome or f"Wrote the {model} checkpoint to {output}.", style_func=str)
