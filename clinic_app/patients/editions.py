"""Tables mark no corrections or deletions, so a new edition is compared with what earlier ones left on file."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

from django.db.models import QuerySet

from clinic_app.patients.cohorts import chunks
from clinic_app.patients.formats.outcomes import Listing
from clinic_app.patients.models import Fact, Revision
from ml.records import Days

PATIENTS_PER_QUERY = 200
ROWS_OF_A_FILTER = 3  # When this many rows of one test or drug go and none stays, the export left it out.
_keys = partial(array, "q")


@dataclass
class Comparison:
    """Keys of the earlier facts that the new edition lacks. Those that are `missing` go by their concept."""

    repeated: int = 0
    absent: int = 0
    concepts: set[int] = field(default_factory=set)  # Those that the new edition has.
    corrected: array = field(default_factory=_keys)  # A new row has the same subject and time.
    missing: dict[int, array] = field(default_factory=lambda: defaultdict(_keys))
    out_of_period: array = field(default_factory=_keys)  # As in an export of the last 30 days.

    def outdated(self, *, is_complete: bool) -> list[int]:
        """A table that repeats most of what is on file is a fresh export. Any other may only add to it."""
        if is_complete:
            return [*self.corrected, *self.out_of_period, *chain(*self.missing.values())]
        if self.repeated < sum(map(len, self.missing.values())):
            return [*self.corrected]
        gone = (
            keys for concept, keys in self.missing.items() if concept in self.concepts or len(keys) < ROWS_OF_A_FILTER
        )
        return [*self.corrected, *chain(*gone)]


def compare(
    revision: Revision, listings: Collection[Listing], patients: Mapping[str, int], repeated: bytearray
) -> Iterator[Comparison]:
    """`patients` has the keys of those on file, by the sender's id. `repeated` has a 1 at each fact that came again."""
    standing = Fact.objects.filter(retired_in=None, added_in__origin=revision.origin)
    for listing in listings:
        comparison, misread = Comparison(), {patients.get(sender_id) for sender_id in listing.misread}
        for ids in chunks(sorted(set(patients.values())), PATIENTS_PER_QUERY):
            rows = standing.filter(patient__in=ids, source__startswith=f"{listing.name}/")
            for (patient, concept, *_, start, recorded), keys in _unexplained(comparison, rows, revision, repeated):
                if patient not in misread:
                    is_covered = _is_covered(start or recorded, listing)
                    (comparison.missing[concept] if is_covered else comparison.out_of_period).extend(keys)
        yield comparison


def _unexplained(
    comparison: Comparison, rows: QuerySet, revision: Revision, repeated: bytearray
) -> Iterator[tuple[tuple[Any, ...], list[int]]]:
    """Notes what was repeated or corrected, and yields the occasion and keys of the other earlier facts."""
    arrived, absent = set(), defaultdict(list)
    for row in rows.values_list("pk", "added_in", "patient", "concept", "specimen", "instant", "start", "recorded"):
        pk, added_in, occasion, concept = row[0], row[1], row[2:], row[3]
        if added_in == revision.pk:
            arrived.add(occasion)
        elif pk < len(repeated) and repeated[pk]:
            comparison.repeated += 1
        else:
            absent[occasion].append(pk)
            continue
        comparison.concepts.add(concept)
    for occasion, keys in absent.items():
        comparison.absent += len(keys)
        if occasion in arrived:
            comparison.corrected.extend(keys)
        else:
            yield occasion, keys


def _is_covered(days: Days | None, listing: Listing) -> bool:
    return not (days and listing.first and listing.last) or listing.first <= days.earliest <= listing.last
