from dataclasses import dataclass
from typing import Any

from django import forms

from clinic_app.jobs.forms import UploadForm
from clinic_app.patients.formats.sheets.guessing import guessed, role_groups
from clinic_app.patients.formats.sheets.mapping import Role, Sample, SheetMapping
from clinic_app.tables import column_key

ORIGIN_HELP = "Needed only if records come from more than one system. Give the same name each time."
COMPLETE_HELP = "Rows that earlier tables had for these patients, and these lack, then stop counting."
CODE_SYSTEMS = {"icd10": "ICD-10", "icd9": "ICD-9", "snomed": "SNOMED CT", "loinc": "LOINC", "rxnorm": "RxNorm"}


class ImportForm(UploadForm):
    origin = forms.CharField(label="Sending system", max_length=100, required=False, help_text=ORIGIN_HELP)
    complete = forms.BooleanField(label="The tables hold whole records", required=False, help_text=COMPLETE_HELP)


class SearchForm(forms.Form):
    words = forms.CharField(max_length=200, required=False)


def _either(label: str, yes: str, no: str) -> forms.NullBooleanField:
    choices = [("", "As the table shows"), ("true", yes), ("false", no)]
    return forms.NullBooleanField(label=label, required=False, widget=forms.Select(choices=choices))


@dataclass(frozen=True)
class Column:
    heading: str
    values: list[str]
    field: forms.BoundField


class ColumnsForm(forms.Form):
    """A menu for each column of the sample. Unbound, it proposes what the headings suggest."""

    day_first = _either("03/04/2026 is", "3 April", "4 March")
    decimal_comma = _either("1,250 is", "A little over one", "Over a thousand")
    code_system = forms.ChoiceField(label="Codes are", choices={"": "As they look", **CODE_SYSTEMS}, required=False)
    inpatient = forms.BooleanField(label="Its drugs were given in hospital", required=False)

    def __init__(self, sample: Sample, data: Any = None) -> None:
        self.guess, self._sample = guessed(sample), sample
        super().__init__(data, initial={"code_system": self.guess.code_system.replace("rxcui", "rxnorm")})
        self.options = list(self)
        self._headings = {f"column-{n}": (n, heading) for n, heading in enumerate(sample.header) if column_key(heading)}
        for name, (_, heading) in self._headings.items():
            menu, initial = {"": "Leave out", **role_groups()}, self.guess.columns.get(column_key(heading))
            self.fields[name] = forms.ChoiceField(label=heading, choices=menu, required=False, initial=initial)

    def columns(self) -> list[Column]:
        return [Column(heading, self._sample.values(n), self[name]) for name, (n, heading) in self._headings.items()]

    def mapping(self) -> SheetMapping:
        chosen = self.cleaned_data
        columns = {column_key(head): Role(chosen[name]) for name, (_, head) in self._headings.items() if chosen[name]}
        return SheetMapping(columns, **{option.name: chosen[option.name] for option in self.options})
