"""CPU time to load the vocabulary, read notes and link concepts. Run: python -m benchmarks.language"""

import re
import time
from collections.abc import Callable
from datetime import date
from functools import partial

from ml.language.linking import link
from ml.language.notes import read_note
from ml.language.terminology import terminology
from ml.records import Concept, Kind

NOTE = (
    "Visit {n}: a woman with type 2 diabetes and a stroke {n} days ago presents with cough. Denies fever or chills "
    "for {n} hours. Takes metformin {n} mg. BP 142/88, creatinine 1.{n} mg/dL. Her father had gout at {n}.\n"
)
AWKWARD = [
    "no fever, ",
    "gout {n} ",
    "hepatitis B or ",
    "(",
    "{n}",
    "Hb of of {n} ",
    "allergic to latex ",
    "{n} days ago MI ",
]


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def repeated(template: str, characters: int) -> str:
    return "".join(template.format(n=n) for n in range(characters // len(template.format(n=0)) + 1))[:characters]


def reading(text: str) -> float:
    return seconds(partial(read_note, text, patient="p", written=date(2030, 1, 1)))


def main() -> None:
    print(f"load: {seconds(terminology):.2f} s for {len(list(terminology()))} terms")
    reading(repeated(NOTE, 1_000))
    text = repeated(NOTE, 200_000)
    names = re.compile("|".join(rf"\b{re.escape(term.name)}\b" for term in terminology()), re.I)
    baseline = seconds(lambda: names.findall(text[:20_000])) * 10
    print(f"notes: {len(text) / reading(text):,.0f} characters a second")
    print(f"mentions: {baseline / seconds(lambda: terminology().mentions(text)):.0f} times one regex of first names")
    for template in AWKWARD:
        small, large = (reading(repeated(template, size)) for size in (10_000, 40_000))
        print(
            f"{template!r}: {40_000 / large:,.0f} characters a second; 4 times the text takes {large / small:.1f} times"
        )
    concepts = [Concept(Kind.CONDITION, f"Chronic {term.name} with complication") for term in terminology()]
    for label, term in (("first link", "gout"), ("later links", "asthma")):
        took = seconds(lambda: [link(concept, terminology()[term]) for concept in concepts])  # noqa: B023
        print(f"{label}: {1e6 * took / len(concepts):.1f} µs a concept")


if __name__ == "__main__":
    main()
