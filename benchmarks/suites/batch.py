"""The commands that work on files alone: the time to the first line, and to the end."""

import json
from collections.abc import Iterator, Sequence

from benchmarks.commands import Running, command
from benchmarks.harness import Figure, Size
from benchmarks.inputs import files
from benchmarks.inputs.cache import cached
from benchmarks.inputs.sentences import report_to_type


def measure(sizes: Sequence[Size]) -> Iterator[Figure]:
    for size in sizes:
        patients, trials = size.of((2, 1), (100, 5))
        given = "--patients", cached(files.notes, patients), "--trials", cached(files.trials, trials)
        yield from _lines(size, f"{patients * trials:,} pairs", "match", *given)

        sentences, text = size.of(100, 2000), report_to_type(0).findings
        typed = [json.dumps({"text": text[:end]}) for end in range(size.of(10, 100))]
        given = "--modality", "xray", "--corpus", cached(files.reports, sentences)
        yield from _lines(size, f"{len(typed)} keys, {sentences:,} sentences", "complete", *given, typed=typed)

        films = sorted(cached(files.films, 200).iterdir())[: size.of(2, 20)]
        yield from _lines(size, f"{len(films)} films", "analyse", *films)

        hours = size.of(1, 24)
        cost = command("analyse", cached(files.eeg, 2 * hours) / "eeg.edf")
        yield Figure("`analyse`, an EEG", "command", size, f"{hours} h", cost)


def _lines(size: Size, given: str, name: str, *arguments: object, typed: Sequence[str] = ()) -> Iterator[Figure]:
    with Running(name, *arguments) as running:
        assert "error" not in json.loads(running.ask(typed[0]) if typed else running.read_line())
        yield Figure(f"`{name}`, to its first line", "command", size, given, running.cost())
        for line in typed[1:]:
            running.ask(line)
        yield Figure(f"`{name}`, to its end", "command", size, given, running.finish())
