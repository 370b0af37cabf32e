from datetime import date

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from ml.deepenroll.criteria import read_criterion
from ml.deepenroll.lessons import UNLABELLED, Judgement, Lesson
from ml.deepenroll.network import Verdict
from ml.deepenroll.score_training import PRIORS, Grade, fit_score
from ml.deepenroll.standings import Tier
from ml.deepenroll.training import Material, train_matcher
from ml.deepenroll.trial import Trial
from ml.language.notes import read_note
from ml.records import Person

TODAY = date(2026, 3, 2)
ILLNESSES = ["Gout", "Asthma", "Epilepsy", "Psoriasis", "Cirrhosis", "Glaucoma", "Migraine"]


@pytest.mark.slow
def test_training_learns_what_holds_for_unseen_trials_and_patients(tmp_path):
    trials = [
        Trial(f"{needed}-{barred}", needed, f"Inclusion criteria:\n- {needed}\nExclusion criteria:\n- {barred}")
        for needed in ILLNESSES
        for barred in ILLNESSES[:4]
        if needed != barred
    ]
    note = read_note("She has gout. She is a baker.", patient="a", written=TODAY)
    judgement = Judgement("a", read_criterion("inclusion", "Gout"), Verdict.ENTAILMENT, ("She has gout.",))
    grades = [Grade("a", trial, trial.title == "Gout", None) for trial in trials[:6]]
    material = Material(trials, [Person("a")], note.facts, [judgement], grades, TODAY)
    matcher, figures = train_matcher(material, epochs=8, invented=120)
    assert figures["accuracy"] > figures["accuracy_by_chance"] + 0.2
    assert figures["attention_with_evidence"] > figures["attention_without_evidence"] + 0.4
    stored = load_file(matcher.save(tmp_path, figures))
    assert torch.count_nonzero(stored["adapter.up.weight"]) > 0


def test_each_verdict_weighs_the_same_within_a_criterion():
    verdicts = np.array([[2], [2], [2], [0], [UNLABELLED]])
    lesson = Lesson((read_criterion("exclusion", "Gout"),), np.arange(5), verdicts, np.zeros((5, 1, 3), bool))
    assert lesson.balance[:, 0] == pytest.approx([1 / 3, 1 / 3, 1 / 3, 1, 0])


def test_no_data_can_make_having_the_condition_lower_a_score():
    has = np.arange(400) % 2
    signals = {name: np.zeros(400) for priors in PRIORS.values() for name in priors} | {"has_condition": has}
    grades = [Grade("a", Trial("T", "T"), relevant=not one, eligible=None) for one in has]
    assert fit_score(grades, signals, np.full(400, Tier.POSSIBLE))["relevant"]["has_condition"] == 0
