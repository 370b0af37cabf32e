"""Fetching the models, training them on a site's own data, and evaluating them."""

from collections.abc import Iterator, Sequence

from benchmarks.commands import command, new_clinic
from benchmarks.harness import Figure, Size
from benchmarks.inputs import labelled
from benchmarks.inputs.cache import cached


def measure(sizes: Sequence[Size]) -> Iterator[Figure]:
    with new_clinic() as folder:
        cost = command("fetch_models", folder.with_name("pretrained"))
        yield Figure("`fetch_models`, once they are downloaded", "command", Size.SMALL, "", cost)
    for size in sizes:
        studies = cached(labelled.reported_films, count := size.of(50, 500))
        for model in ("xray", "edit"):
            with new_clinic():
                cost = command("train", model, "--data", studies)
            yield Figure(f"`train {model}`, on a site's films", "command", size, f"{count} reports", cost)

        data = cached(labelled.judged_criteria, count := size.of(50, 500))
        cost = command("evaluate", "matching", "--only", "criteria", "--data", data)
        yield Figure("`evaluate matching --only criteria`", "command", size, f"{count} criteria", cost)

        data = cached(labelled.reports_to_type, count := size.of(2, 20))
        cost = command("evaluate", "completion", "--only", "keys", "--data", data)
        yield Figure("`evaluate completion --only keys`", "command", size, f"{count} reports", cost)
