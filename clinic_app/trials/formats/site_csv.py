"""The table that ClinicalTrials.gov's site exports. It has no criteria, and its ages are only "CHILD, ADULT"."""

import re
from collections.abc import Iterator

from clinic_app.files.sources import Skipped, Source
from clinic_app.tables import Row, rows_of, tables_in
from clinic_app.trials.formats.registry import registered_trial
from ml.deepenroll.trial import Trial
from ml.errors import BadInput

_KNOWN = {"nctnumber", "studytitle", "title", "conditions", "briefsummary", "sex", "gender"}


def read(source: Source) -> Iterator[Trial | Skipped]:
    tables = (table for table in tables_in(source, _KNOWN.__contains__) if "nctnumber" in table.keys)
    row = None
    for table, row in ((each, row) for each in tables for row in rows_of(each)):
        try:
            yield _trial_in(row)
        except BadInput as error:
            yield Skipped(f"{table}, row {row.number}", str(error))
    if row is None:
        why = "It has no rows under an NCT Number heading, as ClinicalTrials.gov's table has."
        yield Skipped(str(source.name), why)


def _trial_in(row: Row) -> Trial:
    if not re.fullmatch(r"NCT\d{8}", row["nctnumber"], re.IGNORECASE):
        raise BadInput("It has no NCT number.")
    if row.is_too_long:
        raise BadInput("It has more cells than the header. Download the table again.")
    return registered_trial(
        nct_id=row["nctnumber"],
        title=row["studytitle"] or row["title"],
        eligibility="",
        summary=row["briefsummary"],
        conditions=row["conditions"].split("|"),
        sex=row["sex"] or row["gender"],
        minimum_age="",
        maximum_age="",
    )
