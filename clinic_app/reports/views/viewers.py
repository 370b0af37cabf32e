"""What the viewers load: a film's pixels, pages of trace, the analysis's marks, and originals. Each is audited."""

from collections.abc import Callable
from pathlib import PurePosixPath

import numpy as np
import orjson
from django import forms
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils.http import content_disposition_header

from clinic_app.accounts import audit
from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability
from clinic_app.reports import originals
from clinic_app.reports.models import Study, StudyFile
from clinic_app.reports.viewing_copies import pixels_of, recording_of
from clinic_app.reports.worklist import open_study
from ml.eeg.montages import Montage, montages_of
from ml.eeg.pages import read_page
from ml.eeg.windows import Band
from ml.errors import BadInput
from ml.study_files import first_bytes, is_bundle

PAGE_SECONDS = 10
MAX_LISTED_ANNOTATIONS = 2000
PLAIN_SUFFIXES = (".dcm", ".png", ".jpg", ".jpeg", ".edf", ".bdf", ".fif", ".set")


class PageForm(forms.Form):
    start = forms.FloatField()
    montage = forms.CharField(max_length=100)
    low = forms.FloatField(min_value=0.1, max_value=10)
    high = forms.FloatField(min_value=15, max_value=100)
    notch = forms.TypedMultipleChoiceField(choices={50: "50", 60: "60"}, coerce=int, required=False)


@requires(Ability.READ_STUDIES)
def pixels(request: SignedInRequest, pk: int, file: int) -> HttpResponse:
    film = _open_file(pk, file, "image", by=request.user)
    return _shown(lambda: pixels_of(film), "application/octet-stream")


@requires(Ability.READ_STUDIES)
def prior_pixels(request: SignedInRequest, pk: int, prior: int, file: int) -> HttpResponse:
    """A prior is reached through the open study, so that a reassignment cannot put two people side by side."""
    studies = Study.objects.visible_to(request.user).defer("encoded").filter(patient__isnull=False)
    get_object_or_404(studies, pk=prior, patient=get_object_or_404(studies, pk=pk).patient_id)
    return pixels(request, prior, file)


@requires(Ability.READ_STUDIES)
def marks(request: SignedInRequest, pk: int) -> HttpResponse:
    """What the analysis draws over the study: nothing until it has run."""
    encoded = open_study(pk, by=request.user, reading="marks").encoded or {}
    wanted = ("anchors", "suggested", "heat", "view", "events", "spectrogram")
    return _shown(lambda: orjson.dumps({name: encoded[name] for name in wanted if name in encoded}))


@requires(Ability.READ_STUDIES)
def recording(request: SignedInRequest, pk: int, file: int) -> HttpResponse:
    eeg = _open_file(pk, file, "outline", by=request.user)

    def outline() -> bytes:
        whole = recording_of(eeg)
        fields = {"seconds": whole.seconds, "page_seconds": PAGE_SECONDS, "montages": montages_of(whole)}
        return orjson.dumps(fields | {"gaps": whole.gaps, "annotations": whole.annotations[:MAX_LISTED_ANNOTATIONS]})

    return _shown(outline)


@requires(Ability.READ_STUDIES)
def trace(request: SignedInRequest, pk: int, file: int) -> HttpResponse:
    eeg = _open_file(pk, file, "trace", by=request.user)
    usual = {"montage": Montage.BIPOLAR, "low": 1, "high": 70}
    form = PageForm(usual | request.GET.dict() | {"notch": request.GET.getlist("notch")})

    def page() -> bytes:
        if not form.is_valid():
            raise BadInput("Give a start in seconds, a low filter of 0.1 to 10 Hz and a high one of 15 to 100 Hz.")
        asked = form.cleaned_data
        band = Band(asked["low"], asked["high"], tuple(sorted(set(asked["notch"]))))
        read = read_page(recording_of(eeg), asked["start"], PAGE_SECONDS, asked["montage"], band)
        # NaN, which marks a gap, becomes null.
        samples = {"microvolts": np.ascontiguousarray(read.microvolts.round(2))}
        return orjson.dumps(vars(read) | samples, option=orjson.OPT_SERIALIZE_NUMPY)

    return _shown(page)


@requires(Ability.READ_STUDIES)
def original(request: SignedInRequest, pk: int, file: int) -> StreamingHttpResponse:
    return download(pk, file, by=request.user)


def download(study_id: int, file_id: int, *, by: User) -> StreamingHttpResponse:
    study = get_object_or_404(Study.objects.visible_to(by), pk=study_id)
    file = get_object_or_404(study.files, pk=file_id)
    if not file.path.exists():
        raise Http404
    audit.record(audit.Action.EXPORTED, f"original in file {file_id} of {study}", by=by, patient_ids=[study.patient_id])
    # Uploads are often named after patients, and a browser remembers what it has downloaded.
    suffix = PurePosixPath(file.name).suffix.lower()
    suffix = ".zip" if is_bundle(first_bytes(file.path)) else suffix if suffix in PLAIN_SUFFIXES else ""
    disposition = content_disposition_header(True, f"study-{study_id}-{file_id}{suffix}")
    headers = {"Content-Disposition": disposition, "Content-Length": file.size_bytes}
    return StreamingHttpResponse(originals.original_blocks(file), "application/octet-stream", headers=headers)


def _open_file(study_id: int, file_id: int, part: str, *, by: User) -> StudyFile:
    return get_object_or_404(open_study(study_id, by=by, reading=f"{part} in file {file_id}").files, pk=file_id)


def _shown(body: Callable[[], bytes], content_type: str = "application/json") -> HttpResponse:
    try:
        return HttpResponse(body(), content_type=content_type)
    except BadInput as error:
        return HttpResponse(str(error), content_type="text/plain; charset=utf-8", status=422)


urlpatterns = [
    path("<int:pk>/marks/", marks, name="marks"),
    path("<int:pk>/files/<int:file>/", original, name="original"),
    path("<int:pk>/files/<int:file>/pixels/", pixels, name="pixels"),
    path("<int:pk>/files/<int:file>/recording/", recording, name="recording"),
    path("<int:pk>/files/<int:file>/trace/", trace, name="trace"),
    path("<int:pk>/priors/<int:prior>/files/<int:file>/pixels/", prior_pixels, name="prior-pixels"),
]
