"""Score ml.language.negation on the NegEx and ConText sentences of Chapman et al.

Run: python -m benchmarks.negation NEGATION.tsv [--half development] [--errors]
Sentences are split in two by a hash. Cues were tuned on the development half only.
"""

import argparse
import csv
import json
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ml.language.negation import context_of


def examples(path: Path, half: str) -> Iterator[tuple[str, int, int, dict[str, bool]]]:
    """Each sentence that holds its finding, the finding's span, and its labels."""
    with path.open(encoding="utf-8") as file:
        rows = list(csv.reader(file, delimiter="\t"))[1:]
    for _, finding, sentence, negation, time, who in rows:
        sentence, finding = " ".join(sentence.split()), " ".join(finding.split())
        # The finding is written in capitals, which tells it from the same words elsewhere in the sentence.
        start = sentence.find(finding.upper())
        held_out = zlib.crc32(sentence.lower().encode()) % 2 == 1
        if start >= 0 and held_out == (half == "held-out"):
            labels = {"negated": negation == "Negated", "historical": time == "Historical", "family": who != "Patient"}
            yield sentence, start, start + len(finding), labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--half", choices=["development", "held-out"], default="held-out")
    parser.add_argument("--errors", action="store_true", help="list the sentences that are read wrongly")
    args = parser.parse_args()
    tallies: dict[str, Counter[tuple[bool, bool]]] = {}
    for sentence, start, end, labels in examples(args.path, args.half):
        context = context_of(sentence, start, end)
        # These labels count a resolved finding as negated.
        read = {"negated": context.negated or context.ended, "historical": context.historical, "family": context.family}
        for quality, label in labels.items():
            tallies.setdefault(quality, Counter())[label, read[quality]] += 1
            if args.errors and label != read[quality]:
                print(f"{quality}={label}: {sentence[:start]}[{sentence[start:end]}]{sentence[end:]}")
    for quality, tally in tallies.items():
        hits = tally[True, True]
        figures = {
            "accuracy": (hits + tally[False, False]) / tally.total(),
            "always_no": (tally[False, True] + tally[False, False]) / tally.total(),
            "precision": hits / max(1, hits + tally[False, True]),
            "recall": hits / max(1, hits + tally[True, False]),
        }
        counts = {"sentences": tally.total(), "positives": hits + tally[True, False]}
        print(json.dumps({"quality": quality} | counts | {name: round(value, 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
