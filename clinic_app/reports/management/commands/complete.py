import json
import sys
from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.management import BaseCommand, CommandError

from clinic_app.reports.formats import read_archive
from clinic_app.sources import Skipped, unpacked
from ml.clara.reports import PastReport, Request, Section
from ml.errors import BadInput
from ml.studies import Modality

SKIPS_SHOWN = 5


class Command(BaseCommand):
    help = "Answer each JSON line of standard input (section, anchors, text) with the editor's first suggestion."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--modality", type=Modality, choices=list(Modality), required=True)
        parser.add_argument("--corpus", type=Path, help="an archive of past reports, as a file or a folder")

    def handle(self, *, modality: Modality, corpus: Path | None, **options: Any) -> None:
        import torch

        from ml.clara.completion import Session
        from ml.clara.prototypes import PrototypeIndex

        torch.set_num_threads(1)
        with TemporaryDirectory() as folder, closing(PrototypeIndex(Path(folder), modality)) as index:
            try:
                index.add(self._past_reports(corpus, modality) if corpus else ())
            except BadInput as error:
                raise CommandError(error) from error
            session = Session(modality)
            for line in sys.stdin.buffer:
                try:
                    request = _request(line)
                    if query := session.query_for(request):
                        session.receive(index.search(query))
                    suggestion = session.suggest(request)
                    answer = {"suggestion": suggestion.text, "source": suggestion.source if suggestion.text else None}
                except BadInput as error:
                    answer = {"suggestion": "", "error": str(error)}
                self.stdout.write(json.dumps(answer))
                self.stdout.flush()

    def _past_reports(self, corpus: Path, modality: Modality) -> list[PastReport]:
        with unpacked([corpus]) as sources:
            items = list(read_archive(sources))
        reports = [item for item in items if isinstance(item, PastReport) and item.modality in (None, modality)]
        skipped = [item for item in items if isinstance(item, Skipped)]
        for item in skipped[:SKIPS_SHOWN]:
            self.stderr.write(f"Skipped {item.name}: {item.why}", style_func=str)
        if not reports and corpus.stat().st_size:
            raise BadInput(f"{corpus.name} holds no {modality} report that could be read.")
        self.stderr.write(f"Read {len(reports):,} reports and skipped {len(items) - len(reports):,}.", style_func=str)
        return reports


def _request(line: bytes) -> Request:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or not isinstance(fields.get("text"), str):
        raise BadInput('Each line must be a JSON object with a string "text".')
    anchors, earlier = fields.get("anchors") or [], fields.get("earlier") or ""
    if not isinstance(anchors, list) or not all(isinstance(one, str) for one in (*anchors, earlier)):
        raise BadInput('"anchors" must be a list of strings, and "earlier" a string.')
    if (section := str(fields.get("section") or Section.FINDINGS).lower()) not in list(Section):
        raise BadInput('"section" must be "findings" or "impression".')
    return Request(Section(section), fields["text"], tuple(anchors), earlier=earlier)
