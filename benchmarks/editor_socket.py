"""Times a key press to its suggestion through a real server, against a bare round trip in the same run.

python -m benchmarks.editor_socket [--reports N] [--typists N]

The bare round trip sends the same messages, at the same pace, to an echo server in another process.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import re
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
from websockets.asyncio.client import connect
from websockets.sync.server import serve

from ml.clara.starters import starters
from ml.studies import Modality

KEYS_PER_SECOND = 5
KEYS_EACH = 150
MANAGE = [sys.executable, "-m", "clinic_app"]
SIGN_IN = """
from django.test import Client
from clinic_app.accounts.models import User
client = Client()
client.force_login(User.objects.get(username="typist"))
print(client.cookies.output(attrs=[], header="").strip())
"""


def made_up_findings(random: Random) -> str:
    """Starter sentences, half of them spliced together, so that an archive has many distinct ones."""
    sentences = []
    for _ in range(6):
        one, other = (starter.text.split() for starter in random.sample(starters(Modality.XRAY), 2))
        sentences += one if random.random() < 0.5 else one[: len(one) // 2] + other[len(other) // 2 :]
    return " ".join(sentences)


@contextmanager
def clinic(folder: Path, reports: int) -> Iterator[tuple[str, str]]:
    """The address of a server with one film and an archive, and a clinician's cookie."""
    environment = os.environ | {"COHORTSCRIBE_DATA": str(folder / "clinic")}

    def manage(*arguments: object) -> str:
        return subprocess.check_output([*MANAGE, *map(str, arguments)], env=environment, text=True)

    random = Random(0)
    Image.linear_gradient("L").resize((64, 64)).save(folder / "film.png")
    lines = (json.dumps({"findings": made_up_findings(random)}) for _ in range(reports))
    (folder / "archive.jsonl").write_text("\n".join(lines))
    manage("add_user", "typist", "clinician")
    manage("import_studies", folder / "film.png")
    manage("import_reports", folder / "archive.jsonl", "--modality", "xray")
    cookie = manage("shell", "--no-imports", "-c", SIGN_IN).strip()
    with subprocess.Popen(
        [*MANAGE, "serve", "--port", "0"], env=environment, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stdout
            yield next(found[1] for line in server.stdout if (found := re.search(r"http://([\d.:]+)", line))), cookie
        finally:
            server.terminate()


def echo(listener: socket.socket) -> None:
    def answer(connection) -> None:
        connection.send('{"status": "ready"}')
        for message in connection:
            connection.send(message)

    serve(answer, sock=listener).serve_forever()


async def type_report(address: str, cookie: str, seed: int, keys: int) -> list[float]:
    """Milliseconds from each key to the first answer for that text or a later one."""
    random, pressed, waits = Random(seed), [], []
    text = " ".join(made_up_findings(random) for _ in range(3))[:keys]
    url, headers = f"ws://{address}/studies/1/suggestions/", {"Cookie": cookie, "Origin": f"http://{address}"}
    async with connect(url, additional_headers=headers, proxy=None, open_timeout=120) as editor:
        await editor.recv()

        async def press_keys() -> None:
            for number in range(keys):
                await asyncio.sleep(random.uniform(0.5, 1.5) / KEYS_PER_SECOND)
                pressed.append(time.perf_counter())
                await editor.send(json.dumps({"id": number, "findings": text[: number + 1]}))

        typing = asyncio.create_task(press_keys())
        while len(waits) < keys:
            answered = json.loads(await editor.recv())["id"]
            waits += [1000 * (time.perf_counter() - at) for at in pressed[len(waits) : answered + 1]]
        await typing
    return waits


async def compare(servers: dict[str, str], cookie: str, typists: int) -> None:
    await type_report(servers["suggestion"], cookie, seed=99, keys=20)  # Until the server has warmed up.
    for count in sorted({1, typists}):
        p95 = {}
        for name, address in servers.items():
            each = await asyncio.gather(*(type_report(address, cookie, seed, KEYS_EACH) for seed in range(count)))
            median, p95[name] = np.percentile(each, [50, 95])
            print(f"{count:>3} typing  {name:<16} median {median:6.1f} ms   p95 {p95[name]:6.1f} ms")
        print(f"{count:>3} typing  ratio of p95     {p95['suggestion'] / p95['bare round trip']:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=int, default=1000, help="made-up reports in the index")
    parser.add_argument("--typists", type=int, default=5, help="people typing at once, in the second round")
    options = parser.parse_args()
    with socket.create_server(("127.0.0.1", 0)) as listener, TemporaryDirectory() as folder:
        multiprocessing.Process(target=echo, args=[listener], daemon=True).start()
        with clinic(Path(folder), options.reports) as (address, cookie):
            servers = {"bare round trip": f"127.0.0.1:{listener.getsockname()[1]}", "suggestion": address}
            asyncio.run(compare(servers, cookie, options.typists))
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
