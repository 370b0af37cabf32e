"""`cohortscribe`, with its SQL queries counted into a file: python -m benchmarks.counting FILE COMMAND..."""

import mmap
import sys
from collections.abc import Callable, MutableSequence
from pathlib import Path
from typing import Any


def count_queries(tally: MutableSequence[int]) -> None:
    """A statement that is run for many rows counts once."""
    from django.db.backends.signals import connection_created

    def count(execute: Callable, *arguments: Any) -> Any:
        tally[0] += 1
        return execute(*arguments)

    def watch(connection: Any, **signal: Any) -> None:
        connection.execute_wrappers[:] = [count]

    connection_created.connect(watch, weak=False)


if __name__ == "__main__":
    from clinic_app.cli import main

    with Path(sys.argv.pop(1)).open("r+b") as file:
        count_queries(memoryview(mmap.mmap(file.fileno(), 0)).cast("q"))
    main()
