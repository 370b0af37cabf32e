"""The encoder and the network, on trials and patients that trained no part of them."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from clinic_app.trials import labelled
from ml.datasets import is_held_out
from ml.deepenroll.encoder import TextEncoder
from ml.deepenroll.learning.adaptation import pairs_from, partners_found
from ml.deepenroll.learning.experiment import experiment
from ml.deepenroll.matcher import trained_matcher
from ml.figures import Cell, Setup, Table

MOST_PAIRS = 150


def encoder_tables(setup: Setup) -> Iterator[Table]:
    trials = [trial for trial in labelled.registry(setup.data) if is_held_out(trial.id)]
    adapted, most = trained_matcher().encoder, setup.limit or MOST_PAIRS
    encoders, groups = (TextEncoder(adapted.name), adapted), pairs_from(trials, Random(0), trials_read=most // 5)
    rows: list[list[Cell]] = [
        [name, len(pairs[:most]), *(partners_found(encoder, pairs[:most]) for encoder in encoders)]
        for name, pairs in groups.items()
    ]
    yield Table(
        "Held-out texts that are nearest to their own partner", ("Texts", "Pairs", "Pretrained", "Adapted"), rows
    )


def experiment_tables(setup: Setup) -> Iterator[Table]:
    synthetic, encoder = labelled.synthetic(setup.data), trained_matcher().encoder
    if setup.limit:
        synthetic = replace(synthetic, most_trials=setup.limit, invented=min(synthetic.invented, 10 * setup.limit))
    taught, held_out = (synthetic.part(held_out=side).lessons(encoder) for side in (False, True))
    yield experiment(encoder, taught, held_out)
