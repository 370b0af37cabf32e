"""Starting: help, and the servers on a new data folder."""

import compileall
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks.commands import Running, command, new_clinic, wait_for
from benchmarks.harness import Cost, Figure, Size, percentile
from clinic_app import command_list

STARTS = 3
EMPTY_DJANGO = """
import django
from django.conf import settings
settings.configure(INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"])
django.setup()
"""
_uncounted = partial(command, is_counted=False)


def measure(sizes: Sequence[Size]) -> Iterator[Figure]:
    for package in ("clinic_app", "ml"):  # As pip does when it installs them.
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)
    empty = "An empty Django project", percentile([_uncounted(python=("-c", EMPTY_DJANGO)) for _ in range(STARTS)])
    figure = partial(Figure, interface="command", size=Size.SMALL, given="", baseline=empty)
    with new_clinic():
        yield figure("`--help`", cost=_uncounted("--help"))
        for name in sorted(command_list.NAMES):
            yield figure("A command's help", cost=_uncounted(name, "--help"), case=f"{name} --help")
    for name in ("serve", "demo"):
        first_page, ready = zip(*(_first_start(name) for _ in range(STARTS)), strict=True)
        yield figure(f"`{name}`, first start, to the first page, median", cost=percentile(first_page))
        yield figure(f"`{name}`, first start, to `/ready/`, median", cost=percentile(ready))


def _first_start(name: str) -> tuple[Cost, Cost]:
    with new_clinic(), Running(name, "--port", 0) as server:
        wait_for(f"{(address := server.address())}/sign-in/")
        first_page = server.cost()
        wait_for(f"{address}/ready/")
        return first_page, server.cost()
