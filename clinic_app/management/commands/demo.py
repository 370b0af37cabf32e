from argparse import ArgumentParser
from typing import Any

from clinic_app.accounts.commands import ClinicCommand
from clinic_app.demo import clinic
from clinic_app.server import serving


class Command(ClinicCommand):
    help = "Serve a clinic of invented patients, trials and studies, from a data folder of its own."

    def add_arguments(self, parser: ArgumentParser) -> None:
        serving.add_port_option(parser)
        parser.add_argument("--patients", type=int, default=2000, help="on the first start (default: %(default)s)")

    def handle(self, *, port: int, patients: int, **options: Any) -> None:
        listener = serving.listen(port)
        self.stdout.write(serving.announcement(listener, clinic.set_up(patient_count=patients)))
        self.stdout.flush()
        serving.serve(listener)
