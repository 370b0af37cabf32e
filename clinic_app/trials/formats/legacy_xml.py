"""ClinicalTrials.gov's XML from before API v2: one `clinical_study` to a file."""

from collections.abc import Iterator

from clinic_app.files.documents import xml_in
from clinic_app.files.sources import Skipped, Source
from clinic_app.trials.formats.registry import registered_trial
from ml.deepenroll.trial import Trial
from ml.errors import BadInput


def read(source: Source) -> Iterator[Trial | Skipped]:
    try:
        study = xml_in(source)
    except BadInput as error:
        raise BadInput(f"{source.name.name}: {error}") from error
    if study.tag != "clinical_study":
        yield Skipped(str(source.name), "It is XML, but not a ClinicalTrials.gov clinical_study.")
        return
    try:
        yield registered_trial(
            nct_id=study.findtext("id_info/nct_id", ""),
            title=study.findtext("brief_title", ""),
            eligibility=study.findtext("eligibility/criteria/textblock", ""),
            summary=study.findtext("brief_summary/textblock", ""),
            conditions=(condition.text or "" for condition in study.iterfind("condition")),
            sex=study.findtext("eligibility/gender", ""),
            minimum_age=study.findtext("eligibility/minimum_age", ""),
            maximum_age=study.findtext("eligibility/maximum_age", ""),
        )
    except BadInput as error:
        yield Skipped(str(source.name), str(error))
