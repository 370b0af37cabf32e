from django import forms

from clinic_app.jobs.forms import UploadForm
from clinic_app.reports.models import MODALITIES
from ml.records import Days, Sex


class ArchiveForm(UploadForm):
    modality = forms.ChoiceField(
        label="Kind of report",
        choices={"": "Choose…", **MODALITIES},
        help_text="X-ray and EEG sentences are kept apart. A file that names its own modality is believed.",
    )


class PageForm(forms.Form):
    start = forms.FloatField()
    montage = forms.CharField()


class SignatureForm(forms.Form):
    revision = forms.IntegerField()
    edition = forms.IntegerField()


class ChoiceOfPatientForm(forms.Form):
    patient = forms.IntegerField()


class NewPatientForm(forms.Form):
    identifier = forms.CharField(label="Record number", max_length=100)
    name = forms.CharField(max_length=200)
    born = forms.DateField(label="Date of birth", input_formats=["%Y-%m-%d"], widget=forms.DateInput({"type": "date"}))
    sex = forms.TypedChoiceField(choices={sex.value: sex.capitalize() for sex in Sex}, coerce=Sex, initial=Sex.UNKNOWN)

    def clean_born(self) -> Days:
        return Days.on(self.cleaned_data["born"])
