from django import forms

from clinic_app.jobs.forms import UploadForm

ORIGIN_HELP = "Needed only if records come from more than one system. Give the same name each time."


class ImportForm(UploadForm):
    origin = forms.CharField(label="Sending system", max_length=100, required=False, help_text=ORIGIN_HELP)


class SearchForm(forms.Form):
    words = forms.CharField(max_length=200, required=False)
