"""Reads tables in two passes, whatever their layout, and accounts for every row."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from hashlib import blake2b

import orjson

from clinic_app.files.sources import Report, Skipped, Source
from clinic_app.patients.formats.outcomes import Caution, Filed, Listing, Tally, Unused, Used, Withdrawn
from clinic_app.patients.formats.packing import packed_fact
from clinic_app.patients.formats.roll import Roll
from clinic_app.patients.formats.sheets.guessing import (
    described,
    guessed,
    is_known_heading,
    is_summary,
    names_patients,
    preset_for,
)
from clinic_app.patients.formats.sheets.mapping import Mappings, NeedsMapping, Sample, SheetMapping
from clinic_app.patients.formats.sheets.reading import Sheets
from clinic_app.patients.formats.tabular.layout import Dialect, Layout
from clinic_app.patients.formats.tabular.mimic import Mimic
from clinic_app.patients.formats.tabular.omop import Omop
from clinic_app.patients.formats.tabular.synthea import Synthea
from clinic_app.patients.formats.values import NothingSaid, Unusable, identifier
from clinic_app.tables import AmbiguousCell, BadCell, Row, Table, is_rounded, rows_of, tables_in
from ml.errors import BadInput
from ml.language.units import is_unit
from ml.records import Fact

ROWS_NAMED = 10
TOO_LONG = "They have more cells than the header; put quotes around text that holds the separator."
NOBODYS = "They name no patient, or are a total or a footnote."
ORPHANED = "Their patient is not in these files, or was refused."
CUT_SHORT = "The file is cut short in row {:,}. Its patients may lack later rows, so export it again."
ROUNDED = "A spreadsheet has rounded their patient's id, or their own. Export it again with ids as text."
IMPOSSIBLE = "They hold a date or number that cannot be."


class TableReader:
    def __init__(self, roll: Roll, today: date, mappings: Mappings | None) -> None:
        self._roll, self._mappings, self._sheets = roll, mappings, Sheets(roll, today)
        self._dialects: list[Dialect] = [Synthea(roll, today), Omop(roll, today), Mimic(roll)]
        self._known = {key for each in self._dialects for layout in each.layouts for key in layout.columns.split()}
        self._tables: dict[Source, list[tuple[Table, Layout]]] = defaultdict(list)
        self._strangers: list[Table] = []
        self._samples: dict[Table, Sequence[tuple[int, list[str]]]] = {}
        self._unused_names: set[str] = set()
        self._used: Counter[str] = Counter()
        self._passed_over: Counter[tuple[str, str, bool]] = Counter()
        self._first_rows: dict[tuple[str, str, bool], list[int]] = defaultdict(list)
        self._faulty: set[tuple[Table, int]] = set()
        self._misread: dict[str, set[str]] = defaultdict(set)
        self._cut_rows: dict[str, int] = {}
        self._spans: dict[str, set[date | None]] = {}

    def survey(self, source: Source) -> str:
        """Finds what kind of table each sheet is. Returns why the file cannot be used, if it cannot."""
        try:
            tables = tables_in(source, lambda key: key in self._known or is_known_heading(key))
        except BadInput as error:
            return str(error)
        for found in tables:
            table = replace(found, on_cut=partial(self._cut_rows.__setitem__, str(found)))
            fitting = ((each, layout) for each in self._dialects for layout in each.layouts if layout.fits(table))
            dialect, layout = next(fitting, (None, None))
            if dialect and layout:
                self._unused_names.update(dialect.other_tables.split())
                # OMOP's vocabulary is separated by tabs, and its names hold lone quotes.
                has_quoting = not (layout.name == "concept" and table.separator == "\t")
                self._tables[source].append((replace(table, has_quoting=has_quoting), layout))
            else:
                self._strangers.append(table.with_units_in_headings(is_unit).with_distinct_headings())
        return "" if tables else "The file is empty."

    def place_strangers(self, *, are_alone: bool) -> list[Skipped]:
        """Finds a mapping for each table in no standard layout, and returns what there is to say about them.

        One with no column for a patient's id is taken for paperwork, unless such tables `are_alone`.
        """
        remarks: list[Skipped] = []
        unmapped, are_alone = [], are_alone and not self._tables
        for table in self._strangers:
            mapping = (self._mappings and self._mappings(table.header)) or preset_for(table.header)
            if self._unused_names.intersection(table.names):
                remarks.append(Unused(str(table), "This table is not used."))
            elif mapping and mapping.columns:
                self._tables[table.source].append((table, self._sheets.layout_for(table, mapping)))
            elif mapping:
                remarks.append(Unused(str(table), "It was marked to be left out."))
            elif not (names_patients(table.header) or (are_alone and len(table.header) > 1)):
                remarks.append(Skipped(str(table), "No column names a patient; head one “Patient ID” if it does."))
            elif self._mappings:
                unmapped.append(Sample.of(table))
            elif problem := (guess := guessed(Sample.of(table))).problem():
                remarks.append(Skipped(str(table), f"Its headings do not say what it holds. {problem}"))
            else:
                self._tables[table.source].append((table, self._sheets.layout_for(table, guess)))
                remarks.append(Caution(str(table), f"Its columns were guessed. {described(table.header, guess)}"))
        if unmapped:
            raise NeedsMapping(unmapped)
        return remarks

    def place(self, table: Table, mapping: SheetMapping, sample: Sample) -> None:
        """Has just these rows of a table read in this way, for a preview."""
        self._samples[table] = sample.rows
        self._tables[table.source].append((table, self._sheets.layout_for(table, mapping)))

    def uses(self, source: Source) -> bool:
        return source in self._tables

    def learn(self, progress: Callable[[float], None]) -> None:
        """Reads every table once, for its people and for what other rows refer to."""
        placed = sorted((pair for pairs in self._tables.values() for pair in pairs), key=lambda pair: pair[1].stage)
        for number, (table, layout) in enumerate(placed):
            progress(number / len(placed))
            used = 0
            for row in rows_of(table, layout.spelling, sample=self._samples.get(table)):
                if fault := self._learn(layout, row):
                    self._pass_over(table, row, fault, is_problem=True)
                    self._faulty.add((table, row.number))
                    self._misread[layout.name].add(layout.patient(row) if layout.patient else "")
                    if (
                        layout.stage == 0
                        and layout.patient
                        and not layout.facts
                        and fault != NOBODYS
                        and layout.patient(row)
                    ):
                        self._roll.refuse(layout.patient(row), f"Row {row.number:,} of {table} cannot be read.")
                elif not layout.facts:
                    used += 1
            self._used[str(table)] += used
        self._sheets.enrol()

    def read(self, source: Source, report: Report) -> Iterator[Filed | Skipped]:
        for table, layout in self._tables[source]:
            if layout.facts:
                yield from self._records(table, layout, report)

    def tallies(self) -> Iterator[Skipped]:
        yield from (Used(f"row of {name}", "Read.", count) for name, count in self._used.items())
        for key, count in self._passed_over.items():
            rows = ", ".join(map(str, self._first_rows[key])) + " and more" * (count > ROWS_NAMED)
            yield Tally(f"row of {key[0]}", f"{key[1]} See row {rows}." if key[2] else key[1], count, key[2])
        yield from (Caution(name, why) for dialect in self._dialects for name, why in dialect.cautions())
        yield from (Tally(f"row of {name}", CUT_SHORT.format(row), 1, True) for name, row in self._cut_rows.items())
        cut = {
            layout.name for pairs in self._tables.values() for table, layout in pairs if str(table) in self._cut_rows
        }
        for name, span in self._spans.items():
            days, misread = [day for day in span if day], self._roll.people if name in cut else self._misread[name]
            yield Listing(name, "", min(days, default=None), max(days, default=None), frozenset(misread))

    def _learn(self, layout: Layout, row: Row) -> str:
        """Why the row cannot be used, if it cannot."""
        if row.is_too_long:
            return TOO_LONG
        try:
            if layout.patient:
                patient_id = layout.patient(row)
                if not patient_id or (layout.stage == 0 and (row.is_footnote or is_summary(patient_id))):
                    return NOBODYS
                if is_rounded(patient_id) or (layout.row_id and is_rounded(layout.row_id(row))):
                    return ROUNDED
                self._roll.mention(patient_id)
                if layout.dated and (days := row.days(layout.dated)):
                    self._roll.date_by(patient_id, days.latest)
            if layout.learn:
                layout.learn(row)
        except AmbiguousCell:
            raise
        except (ValueError, OverflowError) as error:
            return str(error) if isinstance(error, Unusable | BadCell) else IMPOSSIBLE
        return ""

    def _records(self, table: Table, layout: Layout, report: Report) -> Iterator[Filed | Skipped]:
        assert layout.patient and layout.facts
        span, has_faults, used = self._spans.setdefault(layout.name, set()), bool(self._faulty), 0
        for row in rows_of(table, layout.spelling, report, self._samples.get(table)):
            if has_faults and (table, row.number) in self._faulty:
                continue
            if not (patient_id := self._roll.find(layout.patient(row))):
                self._pass_over(table, row, ORPHANED, is_problem=True)
                continue
            try:
                source = layout.row_id and (row_id := layout.row_id(row)) and f"{layout.name}/{identifier(row_id)}"
                facts = list(layout.facts(row, patient_id))
            except NothingSaid as nothing:
                self._pass_over(table, row, str(nothing), is_problem=False)
                yield from [Withdrawn(source, str(nothing), patient_id)] if source else ()
            except AmbiguousCell:
                raise
            except (ValueError, OverflowError) as error:
                why = str(error) if isinstance(error, Unusable | BadCell) else IMPOSSIBLE
                self._pass_over(table, row, why, is_problem=True)
                self._misread[layout.name].add(patient_id)
            else:
                used += 1
                if facts:
                    span.add(facts[0].start.earliest if facts[0].start else facts[0].recorded)
                    yield from (Filed(source, facts),) if source else _named(facts, layout.name)
        self._used[str(table)] += used

    def _pass_over(self, table: Table, row: Row, why: str, *, is_problem: bool) -> None:
        key = str(table), why, is_problem
        self._passed_over[key] += 1
        if len(self._first_rows[key]) < ROWS_NAMED:
            self._first_rows[key].append(row.number)


def _named(facts: list[Fact], listing: str) -> list[Filed]:
    """A row with no id is named by what it says, so that it is the same record wherever and however it is written."""
    if len(facts) == 1:
        return [Filed(f"{listing}/{_digest(facts)}", facts)]
    noted = [fact for fact in facts if fact.quote]
    records = [[fact] for fact in facts if not fact.quote] + [noted] * bool(noted)
    return [Filed(f"{listing}/{_digest(record)}", record) for record in records]


def _digest(facts: list[Fact]) -> str:
    first = facts[0]
    if first.quote:
        said = orjson.dumps([list(dict.fromkeys(fact.quote for fact in facts)), first.visit, first.recorded])
    else:
        concept, cells = packed_fact(first)
        said = concept + orjson.dumps(cells)
    return blake2b(said, digest_size=8).hexdigest()
