import re
from typing import Any

from django import forms
from django.utils import timezone

from clinic_app.jobs.forms import UploadForm
from clinic_app.reports.models import MAX_SECTION_CHARACTERS, MODALITIES, Macro, Means
from clinic_app.reports.signing import critical
from ml.errors import BadInput
from ml.records import Days, Sex


def valid(form: forms.Form) -> dict[str, Any]:
    """For a form that is not drawn again: its first fault is raised as BadInput."""
    for field in form:
        if field.errors:
            raise BadInput(f"{field.label}: {field.errors[0]}")
    return form.cleaned_data


class ArchiveForm(UploadForm):
    modality = forms.ChoiceField(
        label="Kind of report",
        choices={"": "Choose…", **MODALITIES},
        help_text="X-ray and EEG sentences are kept apart. A file that names its own modality is believed.",
    )


class SignatureForm(forms.Form):
    revision = forms.IntegerField()
    edition = forms.IntegerField()
    despite_warnings = forms.BooleanField(required=False)


class ChoiceOfPatientForm(forms.Form):
    patient = forms.IntegerField()


class NewPatientForm(forms.Form):
    identifier = forms.CharField(label="Record number", max_length=100)
    name = forms.CharField(max_length=200)
    born = forms.DateField(label="Date of birth", input_formats=["%Y-%m-%d"], widget=forms.DateInput({"type": "date"}))
    sex = forms.TypedChoiceField(choices={sex.value: sex.capitalize() for sex in Sex}, coerce=Sex, initial=Sex.UNKNOWN)

    def clean_born(self) -> Days:
        return Days.on(self.cleaned_data["born"])


class TellingForm(forms.Form):
    told = forms.CharField(
        label="Who was told", max_length=500, widget=forms.TextInput({"placeholder": "Name and role"})
    )
    told_at = forms.DateTimeField(
        label="When",
        initial=timezone.localtime,
        widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"),
    )
    means = forms.ChoiceField(label="How", choices=Means)


class AddendumForm(forms.Form):
    text = forms.CharField(max_length=MAX_SECTION_CHARACTERS)


class CriticalEntryForm(forms.Form):
    name = forms.CharField(
        max_length=critical.MAX_WORDING_CHARACTERS, widget=forms.TextInput({"aria-label": "Finding"})
    )
    wordings = forms.CharField(
        max_length=critical.MAX_WORDINGS * (critical.MAX_WORDING_CHARACTERS + len(", ")),
        required=False,
        widget=forms.Textarea({"aria-label": "Other wordings", "rows": 1}),
    )
    minutes = forms.IntegerField(
        min_value=1, max_value=critical.MAX_MINUTES, widget=forms.NumberInput({"aria-label": "Minutes allowed"})
    )

    def clean_wordings(self) -> list[str]:
        return [wording.strip() for wording in re.split("[,;\n]", self.cleaned_data["wordings"]) if wording.strip()]


class MacroForm(forms.ModelForm):
    modality = forms.ChoiceField(label="Offered for", choices={"": "Both kinds of study", **MODALITIES}, required=False)

    class Meta:
        model = Macro
        fields = ["name", "modality", "text"]
        widgets = {
            "name": forms.TextInput({"autofocus": True}),
            "text": forms.Textarea({"rows": 5, "spellcheck": "false"}),
        }
        help_texts = {
            "name": "One word. Saving under a name that you have used replaces that macro.",
            "text": "Write [a blank] for what varies, or [left | right] for a choice.",
        }
        error_messages = {"name": {"invalid": "Use letters, digits and hyphens only, without the full stop."}}
