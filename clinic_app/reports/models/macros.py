"""Clinicians' own stock phrases."""

from django.db import models

from clinic_app.accounts.models import User
from clinic_app.reports.models.studies import MODALITIES

MAX_MACRO_CHARACTERS = 5000


class Macro(models.Model):
    """A clinician's own text, called up by typing a full stop and its name."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="macros")
    modality = models.CharField(max_length=10, choices=MODALITIES, blank=True, help_text="Blank for both.")
    name = models.SlugField(max_length=30)
    text = models.TextField(max_length=MAX_MACRO_CHARACTERS)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="macro_name_is_used_once")]

    def __str__(self) -> str:
        return f"macro {self.pk}"
