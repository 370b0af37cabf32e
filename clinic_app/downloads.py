"""Files for the browser to save."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header


def attachment(name: str, content: bytes, media_type: str) -> HttpResponse:
    return HttpResponse(content, media_type, headers={"Content-Disposition": content_disposition_header(True, name)})
