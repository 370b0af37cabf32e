"""ClinicalTrials.gov's API v2. An answer that is not clearly a list of studies is never taken for an empty one."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import orjson
import requests
from django.conf import settings
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from clinic_app.trials.registry import pacing
from clinic_app.trials.registry.studies import NCT_NUMBER, Listing
from ml.errors import BadInput

MAX_TRIALS = 5000
PAGE_SIZE = 100
MAX_PAGES = 500
MAX_RESTARTS = 2
MAX_REPLY_BYTES = 128 * 2**20
FIRST_BACK_OFF_SECONDS = 2
FIELDS = {"fields": "ProtocolSection"}
HEADERS = {"Accept": "application/json", "User-Agent": "Cohortscribe"}

Progress = Callable[[float, str], None]


class Unavailable(BadInput):
    def __init__(self, why: str) -> None:
        super().__init__(
            f"ClinicalTrials.gov {why}. Your stored trials are unchanged. "
            "You can download studies from its website as JSON, and add the files under Import trials."
        )


class Refused(BadInput):
    """The registry found fault with the request: its words, an id, or a page token that has expired."""


@dataclass(frozen=True)
class Patience:
    attempts: int
    wait_seconds: float
    reply_seconds: float


OF_A_PERSON, OF_A_JOB = Patience(2, 6, 15), Patience(6, 300, 60)


@dataclass(frozen=True)
class Page:
    """Only a search's first page has its `total`. `is_restarted` says that the token had expired."""

    listings: list[Listing]
    next_token: str
    total: int | None
    is_restarted: bool = False


class Registry:
    def __init__(self, patience: Patience) -> None:
        self._patience = patience

    def page(self, parameters: dict[str, str], token: str, size: int) -> Page:
        """A token lasts only until the registry's next update. After that, the first page is given."""
        query = parameters | FIELDS | {"pageSize": str(size)}
        if token:
            with suppress(Refused):
                return _page(self._get("studies", query | {"pageToken": token}))
        return _page(self._get("studies", query | {"countTotal": "true"}), is_restarted=bool(token))

    def everything(self, parameters: dict[str, str], progress: Progress | None = None) -> list[Listing]:
        """A page may be empty, so only the want of a token ends the list."""
        found: dict[str, Listing] = {}
        token, total, restarts = "", 0, 0
        for number in range(MAX_PAGES):
            page = self.page(parameters, token, PAGE_SIZE)
            if (restarts := restarts + page.is_restarted) > MAX_RESTARTS:
                raise Unavailable("kept losing its place in the list, as it does during an update; try again later")
            if page.is_restarted:
                found.clear()
            found |= {each.nct_id or f"{number} {row}": each for row, each in enumerate(page.listings)}
            total = max(page.total or total, len(found))
            if total > MAX_TRIALS:
                raise BadInput(f"That search finds {total:,} trials, and one import takes {MAX_TRIALS:,}; narrow it.")
            if progress:
                progress(len(found) / (total or 1), f"Fetched {len(found):,} of {total:,} trials")
            if not (token := page.next_token):
                return list(found.values())
        raise Unavailable(f"had not finished its list after {MAX_PAGES} pages")

    def numbered(self, numbers: Sequence[str], progress: Progress) -> dict[str, Listing | None]:
        """What each number leads to now: its own study, the study that it is an alias of, or nothing."""
        found: dict[str, Listing | None] = {}
        for start in range(0, len(numbers), PAGE_SIZE):
            batch = numbers[start : start + PAGE_SIZE]
            listed = {name: each for each in self._batch(batch) for name in (*each.aliases, each.nct_id)}
            for number in batch:
                found[number] = listed.get(number) or self._one(number)
                progress(len(found) / len(numbers), f"Fetched {len(found):,} of {len(numbers):,} trials")
        return found

    def _batch(self, numbers: Sequence[str]) -> list[Listing]:
        """One bad number can fail a whole batch, so a refused one is halved."""
        if len(numbers) == 1:
            return []
        try:
            return self.everything({"filter.ids": ",".join(numbers)})
        except Refused:
            return self._batch(numbers[: len(numbers) // 2]) + self._batch(numbers[len(numbers) // 2 :])

    def _one(self, number: str, redirects: int = 3) -> Listing | None:
        try:
            reply = self._get(f"studies/{number}", FIELDS)
        except Refused:
            return None
        if reply.status == HTTPStatus.NOT_FOUND:
            return None
        # Only the number is taken from a redirect, so that no answer can send us to another host.
        if reply.status == HTTPStatus.MOVED_PERMANENTLY and redirects and (moved := NCT_NUMBER.search(reply.location)):
            return self._one(moved[0], redirects - 1)
        return Listing.of(_json(reply, holding="protocolSection"))

    def _get(self, path: str, query: dict[str, str]) -> "Reply":
        if not settings.REGISTRY_URL:
            raise Unavailable("is switched off on this server")
        for attempt in range(self._patience.attempts):
            if not pacing.wait_for_turn(self._patience.wait_seconds):
                minutes = math.ceil(pacing.seconds_to_wait() / 60)
                raise Unavailable(f"is busy, and we must wait; try again in {minutes} minute{'s' * (minutes > 1)}")
            back_off = FIRST_BACK_OFF_SECONDS * 2**attempt
            try:
                reply = _fetch(f"{settings.REGISTRY_URL.rstrip('/')}/{path}", query, self._patience.reply_seconds)
            except requests.RequestException:
                why = "cannot be reached from this server"
            else:
                if reply.status != HTTPStatus.TOO_MANY_REQUESTS and reply.status < HTTPStatus.INTERNAL_SERVER_ERROR:
                    return _unless_refused(reply)
                why = f"is busy or out of order (error {reply.status}); try again later"
                back_off = max(back_off, reply.retry_after_seconds)
            pacing.hold(back_off)
        raise Unavailable(why)


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    location: str
    retry_after_seconds: float

    @property
    def is_web_page(self) -> bool:
        return self.body.lstrip().startswith(b"<")


def _fetch(url: str, query: dict[str, str], timeout: float) -> Reply:
    with requests.get(url, query, headers=HEADERS, timeout=timeout, allow_redirects=False, stream=True) as response:
        body, retry_after = bytearray(), 0.0
        for block in response.iter_content(2**16):
            body += block
            if len(body) > MAX_REPLY_BYTES:
                raise Unavailable(f"sent an answer of more than {MAX_REPLY_BYTES // 2**20} MiB")
        with suppress(InvalidHeader, ValueError, OverflowError):
            retry_after = Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
        return Reply(response.status_code, bytes(body), response.headers.get("Location", ""), retry_after)


def _unless_refused(reply: Reply) -> Reply:
    if reply.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        raise Unavailable(f"refused this server (error {reply.status}), or a firewall on the way did")
    if reply.is_web_page and reply.status != HTTPStatus.MOVED_PERMANENTLY:
        raise Unavailable(f"answered with a web page in place of data (status {reply.status}), as a firewall may")
    if reply.status == HTTPStatus.BAD_REQUEST:
        raise Refused(f"ClinicalTrials.gov did not accept that search: {reply.body[:200].decode(errors='replace')}")
    return reply


def _json(reply: Reply, *, holding: str) -> dict[str, Any]:
    with suppress(orjson.JSONDecodeError):
        if reply.status == HTTPStatus.OK and isinstance(read := orjson.loads(reply.body), dict) and holding in read:
            return read
    raise Unavailable(f"gave an answer that is not its API's (status {reply.status})")


def _page(reply: Reply, *, is_restarted: bool = False) -> Page:
    match read := _json(reply, holding="studies"), read.get("nextPageToken"), read.get("totalCount"):
        case {"studies": list(studies)}, str() | None as token, int() | None as total:
            return Page([Listing.of(study) for study in studies], token or "", total, is_restarted)
    raise Unavailable("gave an answer that is not a list of studies")
