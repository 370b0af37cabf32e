import shutil
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from clinic_app.commands import PlainCommand
from ml import runtime


class Command(PlainCommand):
    help = "Download the pretrained models into a folder, for COHORTSCRIBE_PRETRAINED on a machine with no network."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="FOLDER")

    def handle(self, *, folder: Path, **options: Any) -> None:
        for name in runtime.PRETRAINED:
            try:
                source, target = runtime.pretrained_folder(name), folder / name
                if source.resolve() != target.resolve():
                    # Not with the cache's modes, which could keep the files from the user that serves.
                    shutil.copytree(source, target, copy_function=shutil.copyfile, dirs_exist_ok=True)
            except OSError as error:
                raise CommandError(error) from error
            self.stdout.write(str(target))
