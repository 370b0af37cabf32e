from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile


class ManyFilesInput(forms.FileInput):
    allow_multiple_selected = True


class ManyFilesField(forms.Field):
    """Empty files are let through, so that each gets its own line on the receipt."""

    widget = ManyFilesInput
    default_error_messages = {"required": "Choose at least one file."}

    def to_python(self, value: Any) -> list[UploadedFile]:
        return list(value or [])


class UploadForm(forms.Form):
    files = ManyFilesField()  # type: ignore[assignment]  # Django moves declared fields off the class.
