"""Every importer, by its command, into a clinic that starts empty. A page or the API gives the worker the same job."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event, Thread

from benchmarks import peers
from benchmarks.commands import Running, command, new_clinic
from benchmarks.harness import Cost, Figure, Size, apart, cost_of, percentile, start_django
from benchmarks.inputs import files, records
from benchmarks.inputs.cache import cached
from benchmarks.inputs.trials import invented_trials
from tests.trials.registry import stand_in

FILMS_IN_BASELINE = 10
SECONDS_BETWEEN_SAVES = 0.2


def measure(sizes: Sequence[Size]) -> Iterator[Figure]:
    for size in sizes:
        with new_clinic() as folder:
            command("add_user", "cora", "coordinator")
            yield from apart(_records, size, folder.parent)
            yield from _others(size)
            yield from apart(_films, size)
            concepts = size.of(1000, 30_000)
            tables = cached(files.vocabulary, concepts)
            cost, baseline = command("load_vocabulary", tables), ("Just parsing", peers.parsing(tables))
            yield Figure("`load_vocabulary`", "command", size, f"{concepts:,} concepts", cost, baseline)


def _records(size: Size, scratch: Path) -> Iterator[Figure]:
    start_django()
    patients = size.of(10, 1000)
    mapping = [{"header": list(records.SHEET_COLUMNS), "mapping": {"columns": records.SHEET_COLUMNS}}]
    (columns := scratch / "columns.json").write_text(json.dumps(mapping))

    def imported(name: str, folder: Path, *options: object) -> Figure:
        with Running("import_records", folder, "--origin", folder.name, *options) as running:
            cost = running.finish()
        counts = {label: int(n.replace(",", "")) for n, label in re.findall(r"(?m)^ *([\d,]+)  (.*)", running.output)}
        facts = max(count for label, count in counts.items() if "facts" in label)
        return Figure(f"`import_records`, {name}", "command", size, f"{facts:,} facts", cost)

    def with_baseline(figure: Figure, folder: Path) -> Figure:
        return replace(figure, baseline=("Just parsing", peers.parsing(folder)))

    writers = (records.fhir_export, records.mimic_tables, records.clinic_sheet)
    export, tables, sheet = (cached(write, patients) for write in writers)
    with _Clinician() as clinician:  # Any other work in this process would hold its thread up.
        fhir = imported("FHIR", export)
        undone = command("undo_import", 1)
    yield with_baseline(fhir, export)
    yield Figure("`undo_import`", "command", size, fhir.given, undone)
    for step, costs in clinician.costs.items():
        yield Figure(f"{step} during those two, at worst", "library", size, "", percentile(costs, 1))
    yield with_baseline(imported("MIMIC-IV tables", tables), tables)
    yield with_baseline(imported("a clinic's own sheet", sheet, "--columns", columns), sheet)
    yield imported("notes", cached(files.notes, patients // 5))


class _Clinician:
    """Saves a draft and signs it, again and again, while the block runs."""

    def __init__(self) -> None:
        from clinic_app.accounts.models import User

        self._by, self._is_over = User.objects.create(username="reader", role="clinician"), Event()
        self._report()  # The first signature loads the vocabulary.
        self.costs: dict[str, list[Cost]] = {"Autosave": [], "Signing": []}

    def __enter__(self) -> "_Clinician":
        self._thread = Thread(target=self._keep_reporting)
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._is_over.set()
        self._thread.join()

    def _keep_reporting(self) -> None:
        while not self._is_over.wait(SECONDS_BETWEEN_SAVES):
            for costs, cost in zip(self.costs.values(), self._report(), strict=True):
                costs.append(cost)

    def _report(self) -> tuple[Cost, Cost]:
        from clinic_app.reports import actions
        from clinic_app.reports.models import Report, Study

        about = {"study": Report.objects.create(study=Study.objects.create(modality="xray")).study, "by": self._by}
        texts = {"findings": "The lungs are clear.", "impression": "No acute disease."}
        saving = cost_of(partial(actions.save_draft, **about, **texts, anchors=[], revision=0))
        return saving, cost_of(partial(actions.sign, **about, revision=1, edition=1, despite_warnings=True))


def _others(size: Size) -> Iterator[Figure]:
    count = size.of(5, 200)
    yield Figure(
        "`import_trials`", "command", size, f"{count} trials", command("import_trials", cached(files.trials, count))
    )
    with stand_in.serving() as registry:
        registry.put(*(stand_in.study(n, criteria=trial.eligibility) for n, trial in enumerate(invented_trials(count))))
        os.environ["COHORTSCRIBE_REGISTRY"] = registry.url
        cost = command("registry", "import", "--condition", "gout")
    yield Figure("`registry import`, from a local stand-in", "command", size, f"{count} trials", cost)
    given = f"{(sentences := size.of(100, 2000)):,} sentences"
    cost = command("import_reports", cached(files.reports, sentences), "--modality", "xray")
    yield Figure("`import_reports`", "command", size, given, cost)
    yield Figure("`rebuild_index`", "command", size, given, command("rebuild_index"))


def _films(size: Size) -> Iterator[Figure]:
    """From files that an upload has left in the clinic's folder to analysed studies, with the model loaded."""
    start_django()
    from django.conf import settings

    from clinic_app.accounts.models import User
    from clinic_app.jobs import running
    from clinic_app.reports.actions import import_studies
    from clinic_app.reports.models import Study

    def taken_in(count: int) -> Cost:
        upload = shutil.copytree(cached(files.films, count), settings.SCRATCH_DIR / str(count), copy_function=os.link)
        return cost_of(
            lambda: running.run(import_studies(paths=[upload], by=User.objects.operator(), enqueue=False).pk)
        )

    taken_in(1)
    cost = taken_in(count := size.of(5, 200))
    assert Study.objects.filter(encoded__isnull=False, patient__isnull=False).count() == count + 1
    plain = peers.plain_film(sorted(cached(files.films, count).iterdir())[:FILMS_IN_BASELINE]).times(count)
    yield Figure(
        "Take in and analyse films", "job", size, f"{count} films", cost, ("pydicom and DenseNet, scaled", plain)
    )
