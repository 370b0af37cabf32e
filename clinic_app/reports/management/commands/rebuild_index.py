from typing import Any

from clinic_app.accounts import audit
from clinic_app.accounts.commands import ClinicCommand
from clinic_app.reports.models import MODALITIES
from clinic_app.reports.suggestions.sentence_index import SentenceIndex
from ml.studies import Modality


class Command(ClinicCommand):
    help = "Build the sentence index again from the signed and imported reports in the database."

    def handle(self, **options: Any) -> None:
        for modality in Modality:
            count = SentenceIndex(modality).rebuild()
            audit.record(audit.Action.READ, f"{count} reports, to rebuild the {modality} index", by=self.operator)
            self.stdout.write(f"{count:>9,}  {MODALITIES[modality]} reports indexed")
