"""What pages that span many trials read in place of each one's cells. Whatever is damaged is made again from those."""

import zlib
from contextlib import suppress

import numpy as np
from django.db import transaction

from clinic_app.trials.models import Candidates, Screening, Trial, TrialQuerySet
from clinic_app.trials.results import NotScreened, Results, results_of
from ml.deepenroll.standings import Tier

CANDIDATE = np.dtype([("patient", "<u4"), ("tier", "i1"), ("score", "<f4")])
ARRIVAL = np.dtype([("since", "<f8"), ("patients", "<u4")])
PATIENTS_PER_BLOCK = 1024


@transaction.atomic
def summarise(results: Results) -> None:
    grid, pk = results.grid, results.screening.pk
    moments, patients = np.unique(grid.rows["since"][results.to_call], return_counts=True)
    arrivals = np.rec.fromarrays([moments, patients], ARRIVAL)
    counts = {**grid.counts, "to_call": int(results.to_call.sum())}
    Screening.objects.filter(pk=pk).update(**counts, arrivals=_packed(arrivals))

    places = np.flatnonzero(grid.is_candidate)
    places = places[np.argsort(grid.rows["patient"][places])]
    candidates = np.rec.fromarrays([grid.rows[name][places] for name in CANDIDATE.names or ()], CANDIDATE)
    blocks, starts = np.unique(candidates["patient"] // PATIENTS_PER_BLOCK, return_index=True)
    Candidates.objects.filter(screening=pk).delete()
    Candidates.objects.bulk_create(
        Candidates(screening_id=pk, block=block, packed=_packed(part))
        for block, part in zip(blocks.tolist(), np.split(candidates, starts)[1:], strict=True)
    )


def count_new(screening: Screening, after: float) -> int:
    """Those on the call list who came onto it after that moment."""
    if (content := _unpacked(screening.arrivals, screening.pk)) is None:
        mended = Screening.objects.filter(pk=screening.pk).first()
        return count_new(mended, after) if mended else 0
    arrivals = np.frombuffer(content, ARRIVAL)
    return int(arrivals["patients"][arrivals["since"] > after].sum())


def candidacies_of(patient_id: int, trials: TrialQuerySet) -> dict[int, tuple[Tier, float]]:
    """Their tier and score, by trial, where they are eligible or possible."""
    blocks = Candidates.objects.filter(block=patient_id // PATIENTS_PER_BLOCK, screening__trial__in=trials)
    contents = {pk: _unpacked(packed, pk) for pk, packed in blocks.values_list("screening", "packed")}
    whole = {pk: content for pk, content in contents.items() if content is not None}
    if len(whole) < len(contents):
        return candidacies_of(patient_id, trials)
    everyone = np.frombuffer(b"".join(whole.values()), CANDIDATE)
    trial_ids = np.repeat(list(whole), [len(content) // CANDIDATE.itemsize for content in whole.values()])
    places = np.flatnonzero(everyone["patient"] == patient_id)
    found = zip(trial_ids[places].tolist(), everyone[places].tolist(), strict=True)
    return {pk: (Tier(tier), score) for pk, (_, tier, score) in found}


def _packed(rows: np.ndarray) -> bytes:
    """For zlib's checksum alone: to compress them would slow every decision."""
    return zlib.compress(rows.tobytes(), level=0)


def _unpacked(packed: bytes | memoryview, trial_id: int) -> bytes | None:
    """None if it was damaged. It has then been stored anew, or dropped with its screening."""
    try:
        return zlib.decompress(packed)
    except zlib.error:
        with transaction.atomic(), suppress(Trial.DoesNotExist, NotScreened):
            # Locked, or it could undo the counts of a decision that is being made.
            summarise(results_of(Trial.objects.select_for_update(no_key=True, of=["self"]).get(pk=trial_id)))
        return None
