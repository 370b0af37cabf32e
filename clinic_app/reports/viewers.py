"""What the viewers load: a film's pixels, pages of trace, and original files. Each load is audited."""

from pathlib import PurePosixPath

import numpy as np
import orjson
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header

from clinic_app.accounts.access import SignedInRequest, requires
from clinic_app.accounts.models import User
from clinic_app.accounts.roles import Ability
from clinic_app.reports import storage
from clinic_app.reports.forms import PageForm
from clinic_app.reports.models import StudyFile
from clinic_app.reports.worklist import open_study
from ml.eeg.edf import read_recording
from ml.eeg.montages import montages_of
from ml.eeg.pages import read_page
from ml.errors import BadInput

PAGE_SECONDS = 10
MAX_LISTED_ANNOTATIONS = 2000


@requires(Ability.READ_STUDIES)
def pixels(request: SignedInRequest, pk: int, file: int) -> HttpResponse:
    try:
        body = storage.pixels_of(_open_file(pk, file, "image", by=request.user))
    except BadInput as error:
        return _cannot_show(error)
    return HttpResponse(body, content_type="application/octet-stream")


@requires(Ability.READ_STUDIES)
def recording(request: SignedInRequest, pk: int, file: int) -> HttpResponse:
    try:
        whole = read_recording(_open_file(pk, file, "outline", by=request.user).path)
    except BadInput as error:
        return _cannot_show(error)
    return _json(
        seconds=whole.seconds,
        page_seconds=PAGE_SECONDS,
        montages=montages_of(whole),
        gaps=whole.gaps,
        annotations=whole.annotations[:MAX_LISTED_ANNOTATIONS],
    )


@requires(Ability.READ_STUDIES)
def trace(request: SignedInRequest, pk: int, file: int) -> HttpResponse:
    path, form = _open_file(pk, file, "trace", by=request.user).path, PageForm(request.GET)
    try:
        if not form.is_valid():
            raise BadInput("Give the page's start in seconds, and a montage.")
        page = read_page(path, form.cleaned_data["start"], PAGE_SECONDS, form.cleaned_data["montage"])
    except BadInput as error:
        return _cannot_show(error)
    # NaN, which marks a gap, becomes null.
    return _json(**vars(page) | {"microvolts": np.ascontiguousarray(page.microvolts.round(2))})


@requires(Ability.READ_STUDIES)
def original(request: SignedInRequest, pk: int, file: int) -> StreamingHttpResponse:
    return download(pk, file, by=request.user)


def download(study_id: int, file_id: int, *, by: User) -> StreamingHttpResponse:
    file = _open_file(study_id, file_id, "original", by=by)
    if not file.path.exists():
        raise Http404
    # Uploads are often named after patients, and a browser remembers what it has downloaded.
    suffix = PurePosixPath(file.name).suffix.lower()
    name = f"study-{study_id}-{file_id}{suffix if suffix in ('.dcm', '.png', '.jpg', '.jpeg', '.edf', '.bdf') else ''}"
    headers = {"Content-Disposition": content_disposition_header(True, name), "Content-Length": file.size_bytes}
    return StreamingHttpResponse(storage.original_blocks(file), "application/octet-stream", headers=headers)


def _open_file(study_id: int, file_id: int, part: str, *, by: User) -> StudyFile:
    return get_object_or_404(open_study(study_id, by=by, reading=f"{part} in file {file_id}").files, pk=file_id)


def _json(**fields: object) -> HttpResponse:
    return HttpResponse(orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY), content_type="application/json")


def _cannot_show(error: BadInput) -> HttpResponse:
    return HttpResponse(str(error), content_type="text/plain; charset=utf-8", status=422)
