"""One clinic, small and then grown large: its jobs, every page and API route, a real server, and its upkeep."""

import os
import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import httpx

from benchmarks.commands import PATIENCE_SECONDS, Running, command, new_clinic, wait_for
from benchmarks.harness import Cost, Figure, Size, apart, percentile, start_django
from benchmarks.inputs import files
from benchmarks.inputs.cache import cached
from benchmarks.peers import filtering
from tests.trials.registry import stand_in

COPY_AND_HASH = "import os; os.system('cp -r {0} {1} && find {1} -type f -exec openssl sha256 {{}} +')"
FIRST_OPENED = (
    "/trials/",
    "/trials/{trial}/",
    "/trials/{trial}/evidence/{patient}/{criterion}/",
    "/trials/{trial}/review/{patient}/",
    "/patients/{patient}/",
    "/studies/",
    "/studies/{draft}/",
    "/studies/{eeg}/files/{recording}/trace/?start=0",
)


def measure(sizes: Sequence[Size]) -> Iterator[Figure]:
    with new_clinic() as folder, stand_in.serving() as registry:
        registry.put(*map(stand_in.study, range(100)))
        os.environ.update(COHORTSCRIBE_REGISTRY=registry.url, COHORTSCRIBE_METRICS_TOKEN="timing" * 8)
        command("migrate")
        start_django()
        from benchmarks.inputs.clinic import LARGE, SMALL

        ids, refusals = {}, []
        for size in sizes:
            shape = size.of(SMALL, LARGE)
            yield _eeg(size, shape.eeg_half_hours)
            figures, ids = apart(_jobs, size, ids, folder.parent)
            yield from figures
            figures, refused = apart(_routes, size, shape.name, ids)
            yield from figures
            yield from _new_server(size, shape.name, ids)
            yield from _upkeep(size, shape.name, folder)
            refusals += refused
        assert not refusals, "\n".join(["Say in requests.toml what these take:", *refusals])


def _eeg(size: Size, half_hours: int) -> Figure:
    cost = command("import_studies", cached(files.eeg, half_hours))
    plain = "Just filtering it, scaled", filtering(cached(files.eeg, 1) / "eeg.edf").times(half_hours)
    return Figure("`import_studies`, an EEG", "command", size, f"{30 * half_hours} minutes", cost, plain)


def _jobs(size: Size, ids: dict, scratch: Path) -> tuple[list[Figure], dict]:
    start_django()
    from benchmarks import clinic_jobs

    ids = ids or clinic_jobs.furnish(scratch)
    return list(clinic_jobs.grow_and_screen(size, ids)), ids


def _routes(size: Size, given: str, ids: dict) -> tuple[list[Figure], list[str]]:
    start_django()
    from benchmarks.sweep import Sweep

    sweep = Sweep(ids)
    return list(sweep.figures(size, given)), sweep.refusals


def _new_server(size: Size, given: str, ids: dict) -> Iterator[Figure]:
    """Over HTTP, with nothing loaded but what the server loads for itself."""
    from benchmarks.inputs.clinic import cookie_of
    from clinic_app.accounts.models import User

    headers = {"Cookie": cookie_of(User.objects.get(username="administrator"))}
    browser = httpx.Client(headers=headers, trust_env=False, timeout=PATIENCE_SECONDS)
    with browser, Running("serve", "--port", 0, "--no-worker") as server:
        wait_for(f"{(address := server.address())}/ready/")
        yield Figure("`serve --no-worker`, to `/ready/`", "command", size, given, server.cost())

        def opened(path: str) -> Cost:
            before = server.cost()
            browser.get(address + path.format_map(ids)).raise_for_status()
            return server.since(before)

        for path in FIRST_OPENED:
            yield Figure("A new server's first, over HTTP", "page", size, given, opened(path), case=f"GET {path}")
        bare, signed_in = (percentile([opened(path) for _ in range(9)]) for path in ("/health/", "/session/"))
        yield Figure("Checking a session, over HTTP", "page", size, given, signed_in, ("`/health/`", bare))


def _upkeep(size: Size, given: str, folder: Path) -> Iterator[Figure]:
    from benchmarks.inputs.clinic import database_megabytes
    from clinic_app.accounts.trail.models import AuditEvent

    figure = partial(Figure, interface="command", size=size)
    name, events = f"new{size}", AuditEvent.objects.count()
    yield figure("`add_user`", given=given, cost=command("add_user", name, "clinician"))
    yield figure("`reset_user`", given=given, cost=command("reset_user", name))
    cost = command("train", "deepenroll", "--site", "--output", folder.with_name("models"))
    yield figure("`train deepenroll --site`", given=given, cost=cost)
    yield figure("`verify_audit`", given=f"{events:,} events", cost=command("verify_audit"))
    given, copy = f"{database_megabytes():,.0f} MB database", folder.with_name("copy")
    plain = "`cp -r` and SHA-256", command(is_counted=False, python=("-c", COPY_AND_HASH.format(folder, copy)))
    shutil.rmtree(copy)
    yield figure("`backup`", given=given, cost=command("backup", copy), baseline=plain)
    with new_clinic():
        yield figure("`restore`", given=given, cost=command("restore", copy), baseline=plain)
    shutil.rmtree(copy)
