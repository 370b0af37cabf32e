"""The API's schema, with what is true of every operation added once."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from django.http import HttpResponse
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularAPIView
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

MULTIPART = "multipart/form-data"
REFUSAL = {
    "type": "object",
    "description": "`detail` says why. For fields that are not valid, each one's name holds its faults.",
    "properties": {"detail": {"type": "string"}},
    "additionalProperties": True,
}
REFUSALS = {
    "4XX": "Refused: 400 bad input, 401 no valid token, 403 not your role's, 404 not there or not yours, "
    "409 not ready or out of date, 413 too large, 429 too many requests.",
    "503": "The database or the file store is out of reach. Try again after `Retry-After` seconds.",
    "507": "The disk is full, and nothing was stored.",
}


class Schema(SpectacularAPIView):
    """It is the same for everyone, and takes a third of a second to work out."""

    @extend_schema(exclude=True)
    def get(self, request: Request, *args: Any, **kwargs: Any) -> HttpResponse:
        renderer: Any = type(request.accepted_renderer)
        return HttpResponse(_rendered(renderer), content_type=f"{renderer.media_type}; charset=utf-8")


@cache
def _rendered(renderer: type[BaseRenderer]) -> str | bytes:
    return renderer().render(SchemaGenerator().get_schema(public=True), renderer_context={})


def add_refusals(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    result["components"]["schemas"]["Refusal"] = REFUSAL
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}}
    for operation in _operations(result):
        for status, description in REFUSALS.items():
            operation["responses"][status] = {"description": description, "content": content}
    return result


def offer_files_first(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """The reference page opens on an operation's first media type, and only this one has a file picker."""
    for operation in _operations(result):
        content = operation.get("requestBody", {}).get("content", {})
        name = content.get(MULTIPART, {}).get("schema", {}).get("$ref", "").rpartition("/")[2]
        fields = result["components"]["schemas"].get(name, {}).get("properties", {}).values()
        if any(field.get("items", field).get("format") == "binary" for field in fields):
            operation["requestBody"]["content"] = {MULTIPART: content[MULTIPART]} | content
    return result


def _operations(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    return (operation for path in schema["paths"].values() for operation in path.values())
