"""The table that ClinicalTrials.gov's site exports. It has no criteria, and its ages are only "CHILD, ADULT"."""

from collections.abc import Iterator

from clinic_app.sources import Skipped, Source
from clinic_app.tables import rows_of, tables_in
from clinic_app.trials.formats.registry import registered_trial
from ml.deepenroll.trial import Trial
from ml.errors import BadInput

_KNOWN = {"nctnumber", "studytitle", "title", "conditions", "briefsummary", "sex", "gender"}


def read(source: Source) -> Iterator[Trial | Skipped]:
    tables = [table for table in tables_in(source, _KNOWN.__contains__) if "nctnumber" in table.keys]
    if not tables:
        yield Skipped(str(source.name), "It has no NCT Number column, so it is not ClinicalTrials.gov's table.")
    for table in tables:
        for row in rows_of(table):
            try:
                if row.is_too_long:
                    raise BadInput("It has more cells than the header. Download the table again.")
                yield registered_trial(
                    nct_id=row["nctnumber"],
                    title=row["studytitle"] or row["title"],
                    eligibility="",
                    summary=row["briefsummary"],
                    conditions=row["conditions"].split("|"),
                    sex=row["sex"] or row["gender"],
                    minimum_age="",
                    maximum_age="",
                )
            except BadInput as error:
                yield Skipped(f"{table}, row {row.number}", str(error))
