"""What the API takes, how often it may be asked, and how it refuses the rest."""

from typing import IO, Any

import orjson
from django.conf import settings
from django.core.cache.backends.locmem import LocMemCache
from django.core.exceptions import TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.utils.deprecation import MiddlewareMixin
from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser
from rest_framework.throttling import UserRateThrottle

from clinic_app.files.documents import ESCAPED_NUL, json_in
from ml.errors import BadInput


def json_sent(body: bytes) -> Any:
    """Whatever it gives can be stored and sent back: no NUL, half a character, NaN or bottomless nesting."""
    try:
        if ESCAPED_NUL.search(text := body.decode("utf-8-sig")):
            raise ParseError("The request holds a NUL character; take it out.")
        return json_in(text)
    except UnicodeDecodeError:
        raise ParseError("The request is not UTF-8, as JSON must be.") from None
    except orjson.JSONDecodeError as error:
        raise ParseError(f"The request is not valid JSON at line {error.lineno}, column {error.colno}.") from None
    except BadInput as error:
        raise ParseError(str(error)) from None


class BoundedJsonParser(JSONParser):
    def parse(self, stream: IO[bytes], media_type: str | None = None, parser_context: Any = None) -> Any:
        return json_sent(stream.read())


class RefuseInJson(MiddlewareMixin):
    """What Django refuses by itself, it would answer with a page."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        is_a_page = response.status_code in (400, 404) and response["Content-Type"].startswith("text/html")
        if is_a_page and request.path.startswith("/api/"):
            return JsonResponse({"detail": f"{response.reason_phrase}."}, status=response.status_code)
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> JsonResponse | None:
        if not request.path.startswith("/api/") or not isinstance(error, TooManyFieldsSent | TooManyFilesSent):
            return None
        fields, files = settings.DATA_UPLOAD_MAX_NUMBER_FIELDS, settings.DATA_UPLOAD_MAX_NUMBER_FILES
        return JsonResponse(
            {"detail": f"A request may have {fields:,} fields and {files:,} files at most."}, status=400
        )


class RequestRate(UserRateThrottle):
    """Counted by each server for itself, which spares every request a round trip."""

    cache = LocMemCache("api-requests", {"OPTIONS": {"MAX_ENTRIES": 10_000}})
    rate = "3000/minute"
