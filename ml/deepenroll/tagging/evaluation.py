"""How well the tagger agrees with LCT's annotators, on trials that it was not trained on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ml.deepenroll.bounds import DAYS_IN
from ml.deepenroll.tagging.corpora import CHIA, DEPENDENTS, OWNERS, Comparison, Line, Place, lines_in
from ml.deepenroll.tagging.tagger import Tag, Tagger, tagger
from ml.figures import Setup, Table
from ml.language.terminology import terminology
from ml.language.units import is_unit

_SHOWN_TYPES = 12


@dataclass
class _Tally:
    right: int = 0
    found: int = 0
    labelled: int = 0

    def add(self, right: int, found: int, labelled: int) -> None:
        self.right, self.found, self.labelled = self.right + right, self.found + found, self.labelled + labelled

    def compare(self, found: set, labelled: set) -> None:
        self.add(len(found & labelled), len(found), len(labelled))

    def row(self) -> tuple[int, float, float, float]:
        precision, recall = self.right / max(self.found, 1), self.right / max(self.labelled, 1)
        return self.labelled, precision, recall, 2 * self.right / max(self.found + self.labelled, 1)


def evaluate(setup: Setup) -> Iterator[Table]:
    split = setup.split or "test"
    rows = scores(tagger(), lines_in(setup.data, "lct", split)[: setup.limit])
    yield Table(f"The tagger on LCT's `{split}` trials", ("Measure", "Labelled", "Precision", "Recall", "F1"), rows)


def scores(model: Tagger, lines: Sequence[Line]) -> list[tuple[str, int, float, float, float]]:
    exact, overlapping, triples, measured, links = (_Tally() for _ in range(5))
    common = Counter(label for line in lines for _, label in line.labels if "=" not in label).most_common(_SHOWN_TYPES)
    by_type = {label: _Tally() for label, _ in common}
    for line in lines:
        tagged = model.tag(line.text, terminology().mentions(line.text))
        found = {((tag.start, tag.end), tag.label) for tag in tagged.tags if not tag.label.startswith(CHIA)}
        labelled = {(place, label) for place, label in line.labels if "=" not in label}
        exact.compare(found, labelled)
        overlapping.add(_overlaps(found, labelled), len(found), len(labelled))
        for label, tally in by_type.items():
            tally.compare(*({one for one in side if one[1] == label} for side in (found, labelled)))
        sides = [_triples(line.text, comparisons) for comparisons in (_comparisons(tagged.tags), line.comparisons)]
        triples.compare(*sides)
        measured.compare(*(_measurements(line.text, side) for side in sides))
        pairs = {(a, b) for a, kind in labelled for b, other in labelled if kind in DEPENDENTS and other in OWNERS}
        links.compare({(a, b) for a, b in pairs if tagged.belongs(a[1] - 1, b[1] - 1) > 0.5}, pairs & line.links)
    tallies = {
        "Entities: same type and exact span": exact,
        "Entities: same type and overlapping span": overlapping,
        "(operator, value, unit) triples": triples,
        "The same for values in digits, with only units of measure or time": measured,
        "What belongs to which name, given the entities": links,
    }
    return [(name, *tally.row()) for name, tally in (tallies | by_type).items()]


def _overlaps(found: set[tuple[Place, str]], labelled: set[tuple[Place, str]]) -> int:
    """Each entity is paired at most once."""
    left = sorted(labelled)
    for (start, end), label in sorted(found):
        if same := [one for one in left if one[1] == label and one[0][0] < end and start < one[0][1]]:
            left.remove(same[0])
    return len(labelled) - len(left)


def _comparisons(tags: list[Tag]) -> list[Comparison]:
    comparisons = []
    for whole in (tag for tag in tags if tag.label == "Eq-Comparison"):
        parts = [tag for tag in tags if whole.start <= tag.start and tag.end <= whole.end]
        values, units = (
            tuple((tag.start, tag.end) for tag in parts if tag.label in labels)
            for labels in (("Eq-Value",), ("Eq-Unit", "Eq-Temporal-Unit"))
        )
        comparisons.append(Comparison(tuple(tag.detail for tag in parts if tag.label == "Eq-Operator"), values, units))
    return comparisons


def _triples(text: str, comparisons: Sequence[Comparison]) -> set[tuple[str, Place, str]]:
    """One for each value. Two values with no operator are a range, as LCT marks the dash of only some ranges."""
    triples = set()
    for operators, values, units in comparisons:
        unit = " ".join(dict.fromkeys(text[start:end].lower() for start, end in units))
        signs = operators or ("BETWEEN" if len(values) == 2 else "EQ",)
        triples |= {(signs[min(number, len(signs) - 1)], value, unit) for number, value in enumerate(values)}
    return triples


def _measurements(text: str, triples: set[tuple[str, Place, str]]) -> set[tuple[str, Place, str]]:
    """LCT counts "grade", "score" and "occasions" as units about half of the time. Here they never are."""
    return {
        (sign, value, " ".join(word for word in unit.split() if is_unit(word) or word.removesuffix("s") in DAYS_IN))
        for sign, value, unit in triples
        if text[value[0]].isdigit()
    }
