from dataclasses import replace
from typing import Any

from django import forms

from clinic_app.trials.formats import MAX_CRITERIA_CHARACTERS, MAX_IDENTIFIER_LENGTH
from clinic_app.trials.models import Trial
from ml.deepenroll.trial import Trial as Protocol

MAX_TITLE_LENGTH = 1000
EXAMPLE = """Inclusion criteria:
- Age 18 to 75 years
- Type 2 diabetes

Exclusion criteria:
- Stroke within the last 6 months"""


def tidied(eligibility: str) -> str:
    """Browsers send line ends as CRLF, which would make an untouched text look changed."""
    return "\n".join(eligibility.splitlines()).strip()


class ProtocolForm(forms.Form):
    """The parts of a trial that are typed. The registry's age and sex limits stay as imported."""

    identifier = forms.CharField(
        max_length=MAX_IDENTIFIER_LENGTH,
        help_text="The protocol or NCT number.",
        widget=forms.TextInput({"autofocus": True}),
    )
    title = forms.CharField(max_length=MAX_TITLE_LENGTH)
    conditions = forms.CharField(
        required=False,
        max_length=10 * MAX_TITLE_LENGTH,
        help_text="What the trial is about, separated by semicolons. Patients who have it rank higher within a tier.",
    )
    eligibility = forms.CharField(
        label="Criteria",
        max_length=MAX_CRITERIA_CHARACTERS,
        help_text="As the protocol has them, with its inclusion and exclusion headings.",
        widget=forms.Textarea({"rows": 12, "placeholder": EXAMPLE}),
    )
    from_version = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any = None, *, trial: Trial | None = None) -> None:
        super().__init__(data)
        self.stored = trial.current.protocol() if trial else None
        self.fields["eligibility"].widget.attrs.pop("maxlength")  # A browser would cut a longer paste short, unsaid.
        if trial:
            version = trial.current
            del self.fields["identifier"]
            self.fields["eligibility"].widget.attrs["autofocus"] = True
            self.initial = {
                "title": version.title,
                "conditions": "; ".join(version.conditions),
                "eligibility": version.eligibility,
                "from_version": version.number,
            }

    def protocol(self) -> Protocol:
        typed = self.cleaned_data
        return replace(
            self.stored or Protocol(typed["identifier"], ""),
            title=typed["title"],
            conditions=tuple(filter(None, map(str.strip, typed["conditions"].split(";")))),
            eligibility=tidied(typed["eligibility"]),
        )
