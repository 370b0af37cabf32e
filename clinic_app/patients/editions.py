"""Tables mark no corrections or deletions, so a new edition is compared with what earlier ones left on file."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from django.db.models import QuerySet

from clinic_app.patients.cohorts import chunks
from clinic_app.patients.formats.outcomes import Listing
from clinic_app.patients.models import Fact, Revision
from ml.records import Days

PATIENTS_PER_QUERY = 200


@dataclass
class Comparison:
    """Keys of the earlier facts that the new edition lacks."""

    repeated: int = 0
    corrected: array = field(default_factory=lambda: array("q"))  # A new row has the same subject and time.
    missing: array = field(default_factory=lambda: array("q"))
    out_of_period: array = field(default_factory=lambda: array("q"))  # As in an export of the last 30 days.

    def outdated(self, *, is_complete: bool) -> array:
        """A table that repeats most of what is on file is a fresh export. Any other may only add to it."""
        if is_complete:
            return self.corrected + self.missing + self.out_of_period
        return self.corrected + self.missing if self.repeated >= len(self.missing) else self.corrected

    @property
    def absent(self) -> int:
        return len(self.corrected) + len(self.missing) + len(self.out_of_period)


def compare(
    revision: Revision, listings: Collection[Listing], patient_ids: Collection[int], repeated: bytearray
) -> Iterator[Comparison]:
    """`repeated` has a 1 at the key of each fact that came again."""
    standing = Fact.objects.filter(retired_in=None, added_in__origin=revision.origin)
    for listing in listings:
        comparison = Comparison()
        for ids in chunks(patient_ids, PATIENTS_PER_QUERY):
            rows = standing.filter(patient__in=ids, source__startswith=f"{listing.name}/")
            _compare(comparison, listing, rows, revision, repeated)
        yield comparison


def _compare(comparison: Comparison, listing: Listing, rows: QuerySet, revision: Revision, repeated: bytearray) -> None:
    arrived, absent = set(), defaultdict(list)
    for pk, added_in, *occasion in rows.values_list(
        "pk", "added_in", "patient", "concept", "specimen", "instant", "start", "recorded"
    ):
        if added_in == revision.pk:
            arrived.add(tuple(occasion))
        elif pk < len(repeated) and repeated[pk]:
            comparison.repeated += 1
        else:
            absent[tuple(occasion)].append(pk)
    for occasion, keys in absent.items():
        if occasion in arrived:
            comparison.corrected.extend(keys)
        elif _is_covered(occasion[-2] or occasion[-1], listing):
            comparison.missing.extend(keys)
        else:
            comparison.out_of_period.extend(keys)


def _is_covered(days: Days | None, listing: Listing) -> bool:
    return not (days and listing.first and listing.last) or listing.first <= days.earliest <= listing.last
