"""Downloads, by page and API."""

from importlib import import_module
from typing import NamedTuple

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request

from clinic_app.accounts import audit
from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.api_access import actor
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability
from clinic_app.downloads import attachment
from clinic_app.reports.exports.document import document_of
from clinic_app.reports.models import Study
from clinic_app.rest.parsers import ID
from ml.errors import BadInput


class Format(NamedTuple):
    """`module` has a `write(document)`, and is loaded only when the format is asked for."""

    module: str
    media_type: str
    suffix: str


FORMATS = {
    "pdf": Format("pdf", "application/pdf", "pdf"),
    "text": Format("text", "text/plain; charset=utf-8", "txt"),
    "fhir": Format("fhir", "application/fhir+json", "json"),
    "hl7": Format("hl7", "x-application/hl7-v2+er7", "hl7"),
    "sr": Format("dicom_sr", "application/dicom", "dcm"),
}


def export(pk: int, name: str, *, by: User) -> HttpResponse:
    if name not in FORMATS:
        raise Http404(f"The formats are {', '.join(FORMATS)}.")
    study, chosen = get_object_or_404(Study.objects.visible_to(by), pk=pk), FORMATS[name]
    document = document_of(study)
    content = import_module(f"{__package__}.{chosen.module}").write(document)
    audit.record(audit.Action.EXPORTED, f"{study.report} as {name}", by=by, patient_ids=[study.patient_id])
    return attachment(f"report-{study.pk}.{chosen.suffix}", content, chosen.media_type)


@requires(Ability.READ_STUDIES)
def download(request: SignedInRequest, pk: int, name: str) -> HttpResponse:
    try:
        return export(pk, name, by=request.user)
    except BadInput as refusal:
        messages.error(request, str(refusal))
        return redirect("reports:study", pk)


class Exports(viewsets.ViewSet):
    abilities = {"export": Ability.READ_STUDIES}
    lookup_value_regex = ID

    @extend_schema(
        parameters=[OpenApiParameter("id", int, "path"), OpenApiParameter("name", str, "path", enum=list(FORMATS))],
        responses={(200, each.media_type): dict if each.suffix == "json" else bytes for each in FORMATS.values()},
    )
    @action(detail=True, url_path=r"export/(?P<name>\w+)")
    def export(self, request: Request, pk: str, name: str) -> HttpResponse:
        """The signed report, with its addenda and critical results, as PDF, text, FHIR, HL7 v2 or DICOM SR."""
        return export(int(pk), name, by=actor(request))

    def perform_content_negotiation(self, request: Request, force: bool = False) -> tuple:
        """The address names the format, so `Accept: application/pdf` is no cause for a refusal."""
        return super().perform_content_negotiation(request, force=True)


urlpatterns = [path("<int:pk>/export/<slug:name>/", download, name="export")]
