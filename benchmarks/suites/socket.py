"""The editor's socket on a real server: one typist, and then many while the worker encodes an upload."""

import asyncio
import json
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from itertools import chain
from random import Random

from websockets.asyncio.client import ClientConnection, connect
from websockets.asyncio.server import ServerConnection, serve

from benchmarks.commands import PATIENCE_SECONDS, Running, command, new_clinic, wait_for
from benchmarks.harness import Cost, Figure, Size, apart, cost_of, percentile, start_django
from benchmarks.inputs import files
from benchmarks.inputs.cache import cached
from benchmarks.inputs.sentences import cached_index, report_to_type
from benchmarks.peers import plain_whoosh_key

SENTENCES = 2000, 200_000
TYPISTS, KEYS_PER_SECOND, FILMS, DRAFTS = 20, 5, 1500, 3


def measure(sizes: Sequence[Size]) -> Iterator[Figure]:
    for size in sizes:
        with new_clinic():
            command("migrate")
            yield from apart(_in_a_clinic, size)


def _in_a_clinic(size: Size) -> Iterator[Figure]:
    start_django()
    from benchmarks.inputs import clinic
    from clinic_app.accounts.models import User
    from clinic_app.reports.models import Report, Study
    from ml.studies import Analysis, Modality

    figure = partial(Figure, interface="socket", size=size, given=f"{size.of(*SENTENCES):,} sentences")
    index = cached_index(size.of(*SENTENCES))
    plain = "A plain Whoosh query", plain_whoosh_key(index)
    clinic.install_index(index)
    adding = cost_of(partial(clinic.add_to_index, [report_to_type(500)]))
    yield figure("Index a signed report", interface="library", cost=adding)
    Report.objects.create(study=Study.objects.create(modality="xray", encoded=Analysis(Modality.XRAY, {}).to_json()))
    cookies = [clinic.cookie_of(User.objects.create(username=f"typist{n}", role="clinician")) for n in range(TYPISTS)]
    with Running("serve", "--port", 0) as server:
        wait_for(f"{(address := server.address())}/ready/")

        def typed(by: Sequence[str], keys: int, first_seed: int) -> list[Cost]:
            before, waits = server.cost(), asyncio.run(_type_together(address, by, keys, first_seed))
            spent = server.since(before)
            return [Cost(wait, None, spent.peak_mb, round(spent.queries / len(waits))) for wait in waits]

        alone = typed(cookies[:1], size.of(20, 50), first_seed=200)
        yield figure("A key press, median", cost=percentile(alone), baseline=("An echo", asyncio.run(_echo())))
        yield figure("A key press, p95", cost=percentile(alone, 0.95), baseline=plain)
        yield figure("Draft a whole report, median", cost=asyncio.run(_drafting(address, cookies[0], server)))
        if size is Size.LARGE:
            is_under_way = _begin_upload()
            together = typed(cookies, 40, first_seed=0)
            assert is_under_way(), "The worker ran out of films."
            name = f"A key press, p95 among {TYPISTS} typists and an upload"
            yield figure(name, cost=percentile(together, 0.95), baseline=plain)


def _begin_upload():
    from clinic_app.accounts.models import User
    from clinic_app.jobs.models import Job
    from clinic_app.reports.actions import import_studies
    from clinic_app.reports.models import Study

    job = import_studies(paths=[cached(files.pictures, FILMS)], by=User.objects.operator())
    is_under_way = Job.objects.unfinished().filter(pk=job.pk).exists
    while is_under_way() and Study.objects.exclude(encoded=None).count() < 2:
        time.sleep(0.2)
    return is_under_way


def _editor(address: str, cookie: str) -> AbstractAsyncContextManager[ClientConnection]:
    url = f"{address.replace('http', 'ws')}/studies/1/suggestions/"
    return connect(
        url, origin=address, additional_headers={"Cookie": cookie}, proxy=None, open_timeout=PATIENCE_SECONDS
    )


async def _type_together(address: str, cookies: Sequence[str], keys: int, first_seed: int) -> list[float]:
    typists = (_type(address, cookie, seed, keys) for seed, cookie in enumerate(cookies, first_seed))
    return list(chain(*await asyncio.gather(*typists)))


async def _type(address: str, cookie: str, seed: int, keys: int) -> list[float]:
    """Seconds from each key to the first answer for that text or a later one. The last must be answered."""
    random, pressed, waits, report = Random(seed), [], [], report_to_type(seed)
    text = f"{report.findings} {report_to_type(-seed - 1000).findings}"
    async with _editor(address, cookie) as editor:
        await editor.recv()
        await asyncio.sleep(random.uniform(1, 2))  # Nobody types the instant that a page opens.

        async def press_keys() -> None:
            for number in range(keys):
                await asyncio.sleep(random.uniform(0.5, 1.5) / KEYS_PER_SECOND)
                pressed.append(time.perf_counter())
                await editor.send(json.dumps({"id": number, "findings": text[: number + 1], "anchors": report.anchors}))

        typing = asyncio.create_task(press_keys())
        while len(waits) < keys:
            answered = json.loads(await asyncio.wait_for(editor.recv(), PATIENCE_SECONDS))["id"]
            waits += [time.perf_counter() - at for at in pressed[len(waits) : answered + 1]]
        await typing
    return waits


async def _drafting(address: str, cookie: str, server: Running) -> Cost:
    costs = []
    async with _editor(address, cookie) as editor:
        await editor.recv()
        for number in range(DRAFTS):
            before = server.cost()
            ask = {"id": number, "ask": "report", "anchors": report_to_type(number).anchors, "rest_is_normal": True}
            await editor.send(json.dumps(ask))
            assert "draft" in json.loads(await asyncio.wait_for(editor.recv(), PATIENCE_SECONDS))
            costs.append(server.since(before))
    return percentile(costs)


async def _echo() -> Cost:
    async def answer(connection: ServerConnection) -> None:
        async for message in connection:
            await connection.send(message)

    costs = []
    async with (
        serve(answer, "127.0.0.1", 0) as server,
        connect(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}", proxy=None) as client,
    ):
        for _ in range(20):
            began = time.perf_counter()
            await client.send("key")
            await client.recv()
            costs.append(Cost(time.perf_counter() - began))
    return percentile(costs)
