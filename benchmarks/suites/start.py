"""Starting: help, and the servers on a new data folder."""

import compileall
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.commands import Running, command, new_clinic, wait_for
from benchmarks.harness import Figure, Size
from clinic_app import command_list

EMPTY_DJANGO = """
import django
from django.conf import settings
settings.configure(INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"])
django.setup()
"""


def measure(sizes: Sequence[Size]) -> Iterator[Figure]:
    for package in ("clinic_app", "ml"):  # As pip does when it installs them.
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)
    empty = "An empty Django project", command(is_counted=False, python=("-c", EMPTY_DJANGO))
    with new_clinic():
        yield Figure("`--help`", "command", Size.SMALL, "", command("--help", is_counted=False), empty)
        for name in sorted(command_list.NAMES):
            cost = command(name, "--help", is_counted=False)
            yield Figure("A command's help", "command", Size.SMALL, "", cost, empty, f"{name} --help")
        for name in ("serve", "demo"):
            with Running(name, "--port", 0) as server:
                wait_for(f"{(address := server.address())}/sign-in/")
                yield Figure(
                    f"`{name}`, first start, to the first page", "command", Size.SMALL, "", server.cost(), empty
                )
                if name == "serve":
                    wait_for(f"{address}/ready/")
                    yield Figure("`serve`, first start, to `/ready/`", "command", Size.SMALL, "", server.cost(), empty)
