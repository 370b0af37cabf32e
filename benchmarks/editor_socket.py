"""Times a key press to its suggestion through a real server: alone, and among many while an upload is encoded.

python -m benchmarks.editor_socket [--sentences 200000] [--typists 20] [--keys 100] [--films 1500]

The baselines, from the same run, are a plain Whoosh query for each key and a bare round trip to an echo server.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from pydicom import dcmread
from pydicom.data import get_testdata_file
from websockets.asyncio.client import connect
from websockets.sync.server import serve

from benchmarks.sentence_archive import cached_index, plain_whoosh_ms, report_to_type

KEYS_PER_SECOND, BASELINE_KEYS = 5, 20
MANAGE = [sys.executable, "-m", "clinic_app"]
SET_UP = """
from pathlib import Path
from django.test import Client
from clinic_app.accounts.models import User
from clinic_app.jobs import running
from clinic_app.reports import actions
for number in range({typists}):
    user, client = User.objects.create(username=f"typist{{number}}", role="clinician"), Client()
    client.force_login(user)
    print(client.cookies.output(attrs=[], header="").strip())
running.run(actions.import_studies(paths=[Path({film!r})], by=user, enqueue=False).pk)
"""
UPLOAD = """
import time
from pathlib import Path
from clinic_app.accounts.models import User
from clinic_app.reports import actions
from clinic_app.reports.models import Study
job = actions.import_studies(paths=[Path({films!r})], by=User.objects.get(username="typist0"))
encoded = Study.objects.exclude(encoded=None)
unfinished = type(job).objects.filter(pk=job.pk, state__in=["queued", "running"])
while encoded.count() < 2 and unfinished.exists():
    time.sleep(0.5)
print(before := encoded.count(), flush=True)
input()
print(encoded.count() - before, unfinished.count())
"""


def write_films(folder: Path, count: int) -> None:
    """Each is another crop of one chest film, so that the encoder does all its work."""
    pixels = dcmread(get_testdata_file("RG1_UNCR.dcm")).pixel_array[::6, ::6]
    film = Image.fromarray((255 - 255 * (pixels / pixels.max())).astype(np.uint8))
    folder.mkdir()
    for number in range(count):
        left, top, right = number % 12, number // 12 % 12, number // 144
        film.crop((left, top, film.width - right, film.height)).save(folder / f"film-{number}.jpg")


@contextmanager
def clinic(folder: Path, index: Path, typists: int) -> Iterator[tuple[str, list[str]]]:
    """The address of a server with one film and the index, and each typist's cookie."""
    os.environ["COHORTSCRIBE_DATA"] = str(folder / "clinic")
    subprocess.run([*MANAGE, "add_user", "first", "clinician"], check=True, stdout=subprocess.DEVNULL)
    film = (folder / "films" / "film-0.jpg").rename(folder / "first.jpg")
    script = SET_UP.format(typists=typists, film=str(film))
    cookies = subprocess.check_output([*MANAGE, "shell", "--no-imports", "-c", script], text=True).splitlines()
    shutil.copytree(index, folder / "clinic" / "index", dirs_exist_ok=True)
    with subprocess.Popen([*MANAGE, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield next(found[1] for line in server.stdout if (found := re.search(r"http://([\d.:]+)", line))), cookies
        finally:
            server.terminate()


@contextmanager
def encoding(films: Path) -> Iterator[None]:
    command = [*MANAGE, "shell", "--no-imports", "-c", UPLOAD.format(films=str(films))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as upload:
        assert upload.stdout
        upload.stdout.readline()
        yield
        encoded, unfinished = map(int, upload.communicate("\n")[0].split())
    outcome = "was still at work" if unfinished else "ran out; raise --films"
    print(f"Meanwhile the worker finished {encoded} more films, and {outcome}.")


def echo(listener: socket.socket) -> None:
    def answer(connection) -> None:
        connection.send('{"status": "ready"}')
        for message in connection:
            connection.send(message)

    serve(answer, sock=listener).serve_forever()


async def type_report(address: str, cookie: str, seed: int, keys: int) -> list[float]:
    """Milliseconds from each key to the first answer for that text or a later one. The last must be answered."""
    random, pressed, waits, report = Random(seed), [], [], report_to_type(seed)
    text = f"{report.findings} {report_to_type(-seed - 1000).findings}"
    url, headers = f"ws://{address}/studies/1/suggestions/", {"Cookie": cookie, "Origin": f"http://{address}"}
    async with connect(url, additional_headers=headers, proxy=None, open_timeout=120) as editor:
        await editor.recv()
        await asyncio.sleep(random.uniform(1, 2))  # Nobody types the instant that a page opens.

        async def press_keys() -> None:
            for number in range(keys):
                await asyncio.sleep(random.uniform(0.5, 1.5) / KEYS_PER_SECOND)
                pressed.append(time.perf_counter())
                await editor.send(json.dumps({"id": number, "findings": text[: number + 1], "anchors": report.anchors}))

        typing = asyncio.create_task(press_keys())
        while len(waits) < keys:
            answered = json.loads(await asyncio.wait_for(editor.recv(), 60))["id"]
            waits += [1000 * (time.perf_counter() - at) for at in pressed[len(waits) : answered + 1]]
        await typing
    return waits


def type_together(address: str, cookies: list[str], keys: int, first_seed: int = 0) -> list[float]:
    async def everyone() -> list[list[float]]:
        return await asyncio.gather(*(type_report(address, one, n, keys) for n, one in enumerate(cookies, first_seed)))

    return [wait for waits in asyncio.run(everyone()) for wait in waits]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("sentences", 200_000), ("typists", 20), ("keys", 100), ("films", 1500)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    index, times = cached_index(options.sentences), {}
    with socket.create_server(("127.0.0.1", 0)) as listener, TemporaryDirectory() as scratch:
        multiprocessing.Process(target=echo, args=[listener], daemon=True).start()
        write_films(Path(scratch, "films"), options.films + 1)
        with clinic(Path(scratch), index, options.typists) as (address, cookies):
            times["plain Whoosh query"] = plain_whoosh_ms(index, BASELINE_KEYS)  # Meanwhile the server warms up.
            times["bare round trip"] = type_together(f"127.0.0.1:{listener.getsockname()[1]}", cookies, keys=10)
            type_together(address, cookies[:1], keys=20, first_seed=100)
            times["1 typing"] = type_together(address, cookies[:1], options.keys, first_seed=200)
            with encoding(Path(scratch, "films")):
                times[f"{options.typists} typing, and an upload"] = type_together(address, cookies, options.keys)
    print("The last column is the plain query's p95 over this one's.")
    baseline = np.percentile(times["plain Whoosh query"], 95)
    for name, its in times.items():
        median, p95 = np.percentile(its, [50, 95])
        print(f"{name:28}{len(its):6} keys   median {median:7.1f} ms   p95 {p95:7.1f} ms   {baseline / p95:5.0f}x")
    print(f"Every typist's last text was answered. Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
