from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from clinic_app.jobs.models import Upload
from clinic_app.jobs.uploads import NOT_READY


class ManyFilesInput(forms.FileInput):
    allow_multiple_selected = True


class ManyFilesField(forms.Field):
    """Empty files are let through, so that each gets its own line on the receipt."""

    widget = ManyFilesInput

    def to_python(self, value: Any) -> list[UploadedFile]:
        return list(value or [])


class UploadForm(forms.Form):
    """The page's script sends the files in chunks, and then posts only the `upload` that they made."""

    files = ManyFilesField(required=False)  # type: ignore[assignment]  # Django moves declared fields off the class.

    def clean(self) -> dict[str, Any]:
        upload = forms.IntegerField(required=False).clean(self.data.get("upload"))
        return with_files_chosen(self.cleaned_data | {"upload": upload})


def with_files_chosen(given: dict[str, Any]) -> dict[str, Any]:
    """Puts a finished `upload` in the place of `files`. Whose it is, is checked when a job takes it."""
    others = {name: value for name, value in given.items() if name != "upload"}
    if not given.get("upload"):  # The API's reference page fills in 0.
        if not given.get("files"):
            raise forms.ValidationError({"files": "Choose at least one file."})
        return others
    if given.get("files"):
        raise forms.ValidationError({"files": "Send either files or a finished upload, not both."})
    if not (upload := Upload.objects.finished().filter(pk=given["upload"]).first()):
        raise forms.ValidationError({"files": NOT_READY})
    return others | {"files": upload}
