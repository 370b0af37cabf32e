"""Shows what a mapping would make of the top of a table, before anything is stored."""

from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from pathlib import Path, PurePosixPath

from clinic_app.files.sources import Source
from clinic_app.jobs.models import Job, State
from clinic_app.patients.formats.outcomes import Filed, Tally
from clinic_app.patients.formats.roll import Roll
from clinic_app.patients.formats.sheets.mapping import Role, Sample, SheetMapping
from clinic_app.patients.formats.tabular.reader import TableReader
from clinic_app.patients.models import SheetLayout
from clinic_app.tables import AmbiguousCell, Table
from ml.records import Fact, Kind, Person

LINES_SHOWN = 8


@dataclass(frozen=True)
class Preview:
    problem: str = ""
    people: list[Person] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    passed_over: list[Tally] = field(default_factory=list)

    @property
    def has_undated_results(self) -> bool:
        return any(fact.concept.kind is Kind.MEASUREMENT and not (fact.start or fact.recorded) for fact in self.facts)


def samples_awaiting(job: Job) -> list[Sample]:
    """The tables that the import is waiting for a mapping of."""
    samples = (Sample(**asked) for asked in job.receipt["questions"]) if job.state == State.WAITING else ()
    return [sample for sample in samples if not SheetLayout.objects.mapping_for(sample.header)]


def preview(sample: Sample, mapping: SheetMapping, today: date) -> Preview:
    if problem := mapping.problem() or ("" if mapping.columns else "Choose what each column holds."):
        return Preview(problem)
    if Role.PATIENT not in mapping.columns.values():  # Its patients are in another table, so visits stand in.
        visit = mapping.column(Role.VISIT)
        mapping = SheetMapping.from_json(mapping.as_json() | {"columns": {**mapping.columns, visit: Role.PATIENT}})
    table = Table(Source(PurePosixPath(sample.name), Path()), separator=sample.separator, header=tuple(sample.header))
    roll = Roll(is_known=lambda patient_id: False)
    reader = TableReader(roll, today, None)
    reader.place(table, mapping, sample)
    try:
        reader.learn(lambda progress: None)
        roll.complete()
        records = [item for item in reader.read(table.source, lambda bytes_read: None) if isinstance(item, Filed)]
    except AmbiguousCell as doubt:
        return Preview(f"{doubt} Or choose which it is below.")
    described = (person for person in roll.people.values() if person.born or person.name)
    facts = (fact for record in records for fact in record.facts)
    passed_over = [item for item in reader.tallies() if isinstance(item, Tally)]
    return Preview("", list(islice(described, LINES_SHOWN)), list(islice(facts, LINES_SHOWN)), passed_over)
