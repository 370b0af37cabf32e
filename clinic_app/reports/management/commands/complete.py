import json
import sys
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clinic_app.commands import PlainCommand
from clinic_app.files.sources import Skipped, unpacked
from clinic_app.reports.formats import read_archive
from ml.clara.reports import Ask, Drafted, PastReport, Section
from ml.errors import BadInput
from ml.studies import Modality

if TYPE_CHECKING:
    from ml.clara.completion import Session
    from ml.clara.prototypes import PrototypeIndex

SKIPS_SHOWN = 5
NOTHING: dict[str, Any] = {"suggestion": "", "source": None}
DEFAULTS: dict[str, Any] = {
    "text": "",
    "section": Section.FINDINGS.value,
    "anchors": [],
    "earlier": "",
    "alternatives": False,
    "ask": "",
    "rest_is_normal": False,
}


class Command(PlainCommand):
    help = "Answer each JSON line of standard input (section, anchors, text) with the editor's suggestion or draft."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--modality", type=Modality, choices=list(Modality), required=True)
        parser.add_argument("--corpus", type=Path, help="an archive of past reports, as a file or a folder")

    def handle(self, *, modality: Modality, corpus: Path | None, **options: Any) -> None:
        from ml.clara.completion import Session
        from ml.clara.prototypes import temporary_index

        reports = self._past_reports(corpus, modality) if corpus else []
        with temporary_index(modality, reports) as index:
            session = Session(modality)
            for line in sys.stdin.buffer:
                try:
                    answer = _answer(line, session, index)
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


def _answer(line: bytes, session: "Session", index: "PrototypeIndex") -> dict[str, Any]:
    from ml.clara.drafting import draft

    fields = _fields(line)
    section, text = Section(fields["section"]), fields["text"]
    sections = Drafted(text) if section is Section.FINDINGS else Drafted(fields["earlier"], text)
    request = sections.request(section, None, tuple(fields["anchors"]), rest_is_normal=fields["rest_is_normal"])
    if fields["ask"]:
        return asdict(draft(session, Ask(fields["ask"]), request, sections, index.search))
    session.fetch(request, index.search)
    offered = session.alternatives(request) if fields["alternatives"] else session.alternatives(request, most=1)
    answer = {"suggestion": offered[0].text, "source": offered[0].source} if offered else NOTHING
    return answer | ({"alternatives": list(map(asdict, offered))} if fields["alternatives"] else {})


def _fields(line: bytes) -> dict[str, Any]:
    try:
        given = json.loads(line)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict) or not (isinstance(given.get("text"), str) or given.get("ask")):
        raise BadInput('Each line must be a JSON object with a string "text", or an "ask".')
    fields = {name: given.get(name) or default for name, default in DEFAULTS.items()}
    if wrong := [name for name, default in DEFAULTS.items() if not isinstance(fields[name], type(default))]:
        raise BadInput(f'"{wrong[0]}" must be like {json.dumps(DEFAULTS[wrong[0]])}.')
    if not all(isinstance(anchor, str) for anchor in fields["anchors"]):
        raise BadInput('"anchors" must be a list of strings.')
    for name, choices in (("section", Section), ("ask", Ask)):
        fields[name] = fields[name].lower()
        if fields[name] not in ("", *choices):
            raise BadInput(f'"{name}" must be one of {", ".join(choices)}.')
    return fields
