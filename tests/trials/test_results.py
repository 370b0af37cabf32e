from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinic_app.trials.models import Screening
from clinic_app.trials.results import pack, unpack
from ml.deepenroll.standings import Standing, Tier


@st.composite
def screenings(draw):
    kinds = draw(st.lists(st.tuples(st.sampled_from(["inclusion", "exclusion"]), st.booleans()), max_size=5))
    criteria = [
        SimpleNamespace(kind=kind, ask_at_visit=asks, text="", understood=True, reading=str) for kind, asks in kinds
    ]
    patient_ids = draw(st.lists(st.integers(1, 2**32 - 1), unique=True, max_size=12))
    random, shape = np.random.default_rng(draw(st.integers(0, 1000))), (len(patient_ids), len(criteria))
    screened = SimpleNamespace(
        criteria=criteria,
        standings=random.integers(-2, 3, shape, np.int8),
        attention=random.random(shape, np.float32),
        tiers=random.integers(0, 4, len(patient_ids), np.int8),
        scores=random.random(len(patient_ids), np.float32).round(1),
    )
    return screened, patient_ids


@given(screenings())
def test_each_patient_keeps_their_own_cells_in_ranked_order(case):
    screened, patient_ids = case
    results = unpack(Screening(**pack(screened, patient_ids)))
    rows = sorted(range(len(patient_ids)), key=lambda r: (-screened.tiers[r], -screened.scores[r], patient_ids[r]))
    assert results.ranking["patient"].tolist() == [patient_ids[row] for row in rows]
    assert results.cells["standing"].tolist() == screened.standings[rows].tolist()
    assert results.cells["attention_percent"] / 100 == pytest.approx(screened.attention[rows], abs=0.0051)
    assert len({criterion.code for criterion in results.criteria}) == len(screened.criteria)


@given(screenings())
def test_the_counts_beside_a_criterion_agree_with_counting_patient_by_patient(case):
    screened, patient_ids = case
    rows = list(zip(screened.standings.tolist(), screened.tiers, strict=True))
    obstacles = [[i for i, standing in enumerate(row) if standing < Standing.UNKNOWN] for row, _ in rows]
    questions = [
        [i for i, standing in enumerate(row) if standing == Standing.UNKNOWN and not screened.criteria[i].ask_at_visit]
        for row, tier in rows
        if tier == Tier.POSSIBLE
    ]
    for criterion in unpack(Screening(**pack(screened, patient_ids))).criteria:
        assert criterion.only_obstacle_for == obstacles.count([criterion.index])
        assert criterion.only_question_for == questions.count([criterion.index])
        assert sum(criterion.tally.values()) == len(patient_ids)
