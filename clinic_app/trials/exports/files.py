"""The two types of file, and the columns that name a patient in them."""

from collections.abc import Iterable, Mapping

from django.http import HttpResponse
from django.utils import timezone

from clinic_app.downloads import attachment
from clinic_app.files import spreadsheets
from clinic_app.files.spreadsheets import Rows
from clinic_app.patients.cohorts import chunks
from clinic_app.patients.models import PatientQuerySet, age_of

FILE_TYPES = ("csv", "xlsx")
PATIENT_HEADER = ("Record number", "Name", "Age", "Sex")

Described = dict[int, tuple[str, str, str, str]]  # By patient, as `PATIENT_HEADER`.


def described(patients: PatientQuerySet, ids: Iterable[int]) -> Described:
    today, rows = timezone.localdate(), patients.order_by()
    return {
        pk: (number, name, age_of(born, died, as_of or today), sex)
        for some in chunks(sorted(ids))
        for pk, number, name, sex, born, died, as_of in rows.filter(pk__in=some).values_list(
            "pk", "number", "name", "sex", "born", "died", "as_of"
        )
    }


def written(file_type: str, sheets: Mapping[str, Rows]) -> bytes:
    """A CSV has only the first sheet."""
    return spreadsheets.as_excel(sheets) if file_type == "xlsx" else spreadsheets.as_csv(next(iter(sheets.values())))


def download(name: str, content: bytes) -> HttpResponse:
    return attachment(name, content, spreadsheets.EXCEL_TYPE if name.endswith(".xlsx") else spreadsheets.CSV_TYPE)
