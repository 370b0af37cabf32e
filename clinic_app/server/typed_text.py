"""No page or query has to think of NUL, which PostgreSQL can neither store nor look for."""

from collections.abc import Callable
from typing import Any

from django.http import Http404, HttpRequest, QueryDict
from django.utils.deprecation import MiddlewareMixin


class WithoutNul(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable, *_: Any) -> None:
        if "\0" in request.path:
            raise Http404
        request.GET = _cleaned(request.GET)  # type: ignore[assignment]
        # The API reads its own bodies, and only after asking who sent them.
        if not getattr(view, "csrf_exempt", False):
            request.POST = _cleaned(request.POST)  # type: ignore[assignment]


def _cleaned(fields: QueryDict) -> QueryDict:
    if not any("\0" in text for name, values in fields.lists() for text in (name, *values)):
        return fields
    cleaned = QueryDict(mutable=True)
    for name, values in fields.lists():
        cleaned.setlist(name.replace("\0", ""), [text.replace("\0", "") for text in values])
    return cleaned
