"""The readers of text, on plain and on awkward input."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from itertools import repeat

from benchmarks.harness import Figure, Size, cost_of
from benchmarks.inputs.files import NOTE
from benchmarks.inputs.trials import invented_trials
from ml.deepenroll.criteria import read_criteria
from ml.deepenroll.trial import Trial
from ml.language.linking import link
from ml.language.notes import read_note
from ml.language.terminology import terminology
from ml.records import Concept, Kind

AWKWARD = ("no fever, ", "gout {n} ", "hepatitis B or ", "(", "{n}", "Hb of of {n} ", "allergic to latex ")
SAMPLED_CHARACTERS = 10_000


def measure(sizes: Sequence[Size]) -> Iterator[Figure]:
    yield Figure("Load the vocabulary", "library", Size.SMALL, "", cost_of(terminology))
    read = partial(read_note, patient="p", written=date(2030, 1, 1))
    read(NOTE)
    warming, *trials = invented_trials(20)
    read_criteria(warming)
    names = re.compile("|".join(rf"\b{re.escape(term.name)}\b" for term in terminology()), re.I)
    for size in sizes:
        text = _repeated(NOTE, length := size.of(10_000, 100_000))
        given = f"{length:,} characters"
        yield Figure("Read a note", "library", size, given, cost_of(partial(read, text)))
        plain = cost_of(partial(names.findall, text[:SAMPLED_CHARACTERS])).times(length / SAMPLED_CHARACTERS)
        cost = cost_of(partial(terminology().mentions, text))
        yield Figure("Find its terms", "library", size, given, cost, ("One regular expression, scaled", plain))
        for template in AWKWARD:
            cost = cost_of(partial(read, _repeated(template, length // 5)))
            yield Figure(
                "Read one phrase, repeated", "library", size, f"{length // 5:,} characters", cost, case=template
            )
        concepts = [Concept(Kind.CONDITION, f"Chronic {term.name}, {size.name}") for term in terminology()]
        linking = map(link, concepts[: (count := size.of(200, 2000))], repeat(terminology()["gout"]))
        yield Figure("Link new concepts", "library", size, f"{count:,} concepts", cost_of(partial(list, linking)))
        lines = [line for one in size.of(trials[:1], trials[1:11]) for line in one.eligibility.split("\n* ")[2:]]
        trial = Trial(size.name, "", "\n* ".join(["Exclusion Criteria:", *lines]))
        yield Figure("Read a trial", "library", size, f"{len(lines)} criteria", cost_of(partial(read_criteria, trial)))


def _repeated(template: str, characters: int) -> str:
    return "".join(template.format(n=n) for n in range(characters // len(template.format(n=0)) + 1))[:characters]
