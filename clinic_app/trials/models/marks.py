"""Single rows by which the machines of a clinic agree."""

from django.db import models


class Release(models.Model):
    """The software and checkpoints that the last worker to start had."""

    fingerprint = models.TextField()

    def __str__(self) -> str:
        return self.fingerprint


class RegistryTurn(models.Model):
    moment = models.FloatField(help_text="The earliest for the next call to the registry, in seconds since 1970.")

    def __str__(self) -> str:
        return f"registry turn at {self.moment}"
