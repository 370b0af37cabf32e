"""Proposes a mapping from a table's headings and first rows."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from unicodedata import normalize

from clinic_app.patients.formats.sheets.mapping import (
    FLAGS,
    OF_EACH_COLUMN,
    REPEATABLE,
    SUBJECTS,
    Role,
    Sample,
    SheetMapping,
)
from clinic_app.patients.formats.sheets.own_dates import named_by
from clinic_app.tables import column_key
from clinic_app.tables.cells import NO_VALUE
from ml.datafiles import read_rules
from ml.language.terminology import terminology
from ml.language.units import is_unit
from ml.records import Kind

PACKAGE = "clinic_app.patients.formats.sheets"
BRACKETED = re.compile(r"(.+?)[\s,]*[(\[（]([^()\[\]（）]+)[)\]）]")
UNIT_IN_WORDS = re.compile(r"(.+?)[ ,]+(?:in )?([mµun]?(?:g|mol|eq|i?u)|ml)[ /](?:per )?(d?l|ml|mol|min)", re.I)
ASKING = re.compile(r"^(has|on|takes|taking|is|hx|history of)\s+|\?$", re.IGNORECASE)
CODE_SYSTEM = re.compile(r"icd(?:9|10)|snomed|loinc|rxnorm|rxcui")
LATEST = re.compile(r"^(last|latest|(most )?recent|previous|baseline)[ _]", re.IGNORECASE)
REPEAT = re.compile(r" #\d+$")
LONGEST_TEST_NAME = 300
PRESSURES = ("bp", "blood pressure")


@cache
def role_groups() -> dict[str, dict[Role, str]]:
    """Each role's label, in groups for a menu."""
    groups = read_rules(PACKAGE, "roles")
    return {group: {Role(name): role["label"] for name, role in roles.items()} for group, roles in groups.items()}


def words(name: str) -> list[str]:
    return read_rules(PACKAGE, "words")[name]


@lru_cache(maxsize=1000)
def as_word(cell: str) -> str:
    """As `words` lists it: "Yes." and "ＹＥＳ" are "yes", and "1.00" is "1"."""
    return re.sub(r"\.$|(?<=^[01])[.,]0+$", "", normalize("NFKC", cell).lower())


def is_summary(cell: str) -> bool:
    return cell.lower().rstrip(":") in words("summaries")


@lru_cache(maxsize=10_000)
def is_known_heading(key: str) -> bool:
    presets = read_rules(PACKAGE, "presets").values()
    return _role_of(key) is not None or any(key in preset["columns"] for preset in presets)


def names_patients(header: Sequence[str]) -> bool:
    keys = [column_key(heading) for heading in header]
    roles = set(map(_role_of, keys))
    return Role.PATIENT in roles or Role.VISIT in roles or ("id" in keys and bool(roles & {Role.SEX, Role.BORN}))


def preset_for(header: Sequence[str]) -> SheetMapping | None:
    keys = set(map(column_key, header))
    fitting = (preset for preset in read_rules(PACKAGE, "presets").values() if preset["columns"].keys() <= keys)
    return next(map(SheetMapping.from_json, fitting), None)


def guessed(sample: Sample) -> SheetMapping:
    columns: dict[str, Role] = {}
    for index, heading in enumerate(sample.header):
        key, values = column_key(heading), list(map(as_word, sample.values(index)))
        role = _role_of(key) or _role_of(column_key(name_and_unit(heading)[0])) or _role_by_term(heading, values)
        if role in (Role.CONDITION, Role.MEDICATION, Role.ALLERGY, Role.PROCEDURE) and any(";" in v for v in values):
            role = _as_list(role)
        if role == Role.KIND and not all(any(value in names for names in _kind_words()) for value in values):
            role = None
        if role == Role.STATUS and values and set(values) <= {*words("dead"), *words("alive")} - {"expired"}:
            role = Role.DIED
        if role == Role.ROW_ID and len(values) < sum(bool(cells[index]) for _, cells in sample.rows):
            role = None
        if key and role and (role in REPEATABLE or role not in columns.values()):
            columns[key] = role
    if Role.PATIENT not in columns.values() and "id" in map(column_key, sample.header):
        columns["id"] = Role.PATIENT
    columns = _with_one_subject(columns, column_key(sample.name.rpartition("/")[2]))
    columns = _with_own_dates(columns, sample.header)
    if not OF_EACH_COLUMN.isdisjoint(columns.values()):  # In a row for each patient, a relative is the next of kin.
        columns = {key: role for key, role in columns.items() if role != Role.RELATIVE}
    coded = " ".join(key for key, role in columns.items() if role in (Role.CODE, *SUBJECTS))
    return SheetMapping(columns, code_system=next(iter(CODE_SYSTEM.findall(coded)), ""))


def proposal(sample: Sample) -> dict[str, object]:
    """The guess, as the API and the command take it back."""
    guess = guessed(sample)
    columns = {heading: role for heading in sample.header if (role := guess.columns.get(column_key(heading)))}
    return {"header": sample.header, "mapping": {"columns": columns, "code_system": guess.code_system}}


def described(header: Sequence[str], mapping: SheetMapping) -> str:
    labels = {role: label for roles in role_groups().values() for role, label in roles.items()}
    meanings = ((heading, mapping.columns.get(column_key(heading))) for heading in header if heading)
    return "; ".join(f"{heading}: {labels[role].lower() if role else 'left out'}" for heading, role in meanings) + "."


def name_and_unit(heading: str) -> tuple[str, str]:
    """ "HbA1c (%)", "weight_kg" and "creatinine mg dl" each name a test and its unit."""
    spaced = " ".join(LATEST.sub("", REPEAT.sub("", heading)).replace("_", " ").split())
    if len(spaced) > LONGEST_TEST_NAME:
        return spaced, ""
    if (found := BRACKETED.fullmatch(spaced)) and (is_unit(found[2]) or not terminology().mentions(found[2])):
        return found[1], found[2]
    if found := UNIT_IN_WORDS.fullmatch(spaced):
        return found[1], f"{found[2]}/{found[3]}"
    name, _, last = re.sub(r" ?(%|\bpct|\bpercent)$", " %", spaced).rpartition(" ")
    return (name, last) if name and is_unit(last) and terminology().named(name, Kind.MEASUREMENT) else (spaced, "")


def thing_asked(heading: str) -> str:
    return ASKING.sub("", heading.replace("_", " ").strip())


def _role_of(key: str) -> Role | None:
    found = key and _headings().fullmatch(key)
    return Role(found.lastgroup or "") if found else None


@cache
def _headings() -> re.Pattern[str]:
    roles = (each for group in read_rules(PACKAGE, "roles").values() for each in group.items())
    return re.compile("|".join(f"(?P<{name}>{role['headings']})" for name, role in roles if "headings" in role))


def _role_by_term(heading: str, values: list[str]) -> Role | None:
    answers = set(values) - NO_VALUE
    is_yes_or_no = answers <= {*words("yes"), *words("no"), *words("formerly")}
    name = name_and_unit(heading)[0]
    if name.lower() in PRESSURES or terminology().named(name, Kind.MEASUREMENT):
        is_drug = terminology().named(name, Kind.MEDICATION) and answers <= {"yes", "no", "y", "n"}
        return Role.TAKES_DRUG if is_drug and answers else Role.OWN_VALUE
    flags = (role for role, kind in FLAGS.items() if terminology().named(thing_asked(heading), kind))
    return next(flags, None) if is_yes_or_no else None


def _with_one_subject(columns: dict[str, Role], table_name: str) -> dict[str, Role]:
    """Several subjects are each a list. A bare "description" or "code" is of the kind that the table is named for."""
    held = {role: key for key, role in columns.items()}
    if Role.ITEM in held and Role.KIND in held:
        return columns
    subjects = [role for role in SUBJECTS if role in held and role != Role.ITEM]
    changes: dict[str, Role | None] = {held[role]: None for role in (Role.ITEM, Role.KIND) if role in held}
    if len(subjects) > 1:
        changes |= {held[role]: _as_list(role) for role in subjects if role != Role.MEASUREMENT}
    elif not subjects and (unnamed := held.get(Role.ITEM) or held.get(Role.CODE)):
        kinds = read_rules(PACKAGE, "words")["kinds"]
        hints = f"{table_name} {held.get(Role.CODE, '').replace('icd', 'dx')}"
        named = (kind for kind, names in kinds.items() if any(name in hints for name in names))
        kind = "measurement" if Role.VALUE in held else next(named, None)
        changes[unnamed] = Role(kind) if kind else None
    changed = {key: changes.get(key, role) for key, role in columns.items()}
    return {key: role for key, role in changed.items() if role}


def _with_own_dates(columns: dict[str, Role], header: Sequence[str]) -> dict[str, Role]:
    """Beside columns of results, a date that names a column, or one of several bare dates, is not the row's."""
    has_results, keys = Role.OWN_VALUE in columns.values(), list(map(column_key, header))
    bare = [key for key in keys if re.fullmatch(r"date\d*", key)]
    own = {
        key
        for key, heading in zip(keys, header, strict=True)
        if (key not in columns or (has_results and columns[key] == Role.DATE))
        and (named_by(heading, header, columns) or (has_results and key in bare and len(bare) > 1))
    }
    columns = columns | dict.fromkeys(own, Role.OWN_DATE)
    dates = [key for key in keys if _role_of(key) == Role.DATE and key not in own]
    if not has_results:
        return columns
    of_the_row = [key for key in dates if not re.search("diagnos|dx|procedure", key)][:1]
    return {key: role for key, role in columns.items() if role != Role.DATE} | dict.fromkeys(of_the_row, Role.DATE)


def _as_list(role: Role) -> Role:
    return Role.ALLERGIES if role == Role.ALLERGY else Role(f"{role}s")


def _kind_words() -> list[list[str]]:
    return list(read_rules(PACKAGE, "words")["kinds"].values())
