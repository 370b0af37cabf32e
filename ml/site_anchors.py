"""Refits the anchor classifiers to a site's own studies. The encoders stay as they are, and so do embeddings.

Each anchor's new logit is its old one, rescaled, plus a ridge regression on the encoder's features. It replaces
the old one only if it does better on patients whom it was not fitted to.
"""

import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import torch
from torch import Tensor
from torch.nn import functional

from ml.auroc import auroc, is_clearly_useful
from ml.linear import Refit, fit_logistic, fit_ridge
from ml.studies import ANCHORS, LabelledStudy, Modality

VALIDATE_ONE_PATIENT_IN = 4
MIN_CASES_TO_FIT, MIN_CASES_TO_VALIDATE = 30, 10  # And as many without the finding.
MIN_OLD_AUROC = 0.6  # Below this the old logit would only add noise.
MAX_STUDIES = 8000  # The ridge regression needs memory as the square of this.


@dataclass(frozen=True)
class Verdict:
    anchor: str
    old_auroc: float
    new_auroc: float
    refit: Refit | None  # `None` if the old classifier stays.


def train_anchors(modality: Modality, studies: Sequence[LabelledStudy], output: Path) -> str:
    """Says what happened. A checkpoint is written only if some anchor improved; unreadable files are left out."""
    model, studies = _model_of(modality), studies[-MAX_STUDIES:]
    usable, features, logits = model.features_of([study.path for study in studies])
    studies = [studies[number] for number in usable]
    verdicts = judge(ANCHORS[modality], studies, features, logits, model.assessed(), model.PENALTY)
    if not verdicts:
        return (
            f"The anchor classifiers stay as they are: among {len(studies)} usable studies, no anchor has about "
            f"{MIN_CASES_TO_FIT + MIN_CASES_TO_VALIDATE} cases and as many without."
        )
    if refits := {verdict.anchor: verdict.refit for verdict in verdicts if verdict.refit}:
        model.save_refits(refits, output)
    outcomes = (
        f"{v.anchor} {'replaced' if v.refit else 'kept'} (AUROC {v.old_auroc:.2f} old, {v.new_auroc:.2f} new)"
        for v in verdicts
    )
    return f"Anchors from {len(studies)} studies, judged on held-out patients: {'; '.join(outcomes)}."


def judge(
    anchors: Sequence[str],
    studies: Sequence[LabelledStudy],
    features: Tensor,
    logits: Tensor,
    assessed: Collection[str],
    penalty: float,
) -> list[Verdict]:
    """One for each anchor with enough cases. `features` and the old `logits` have a row for each study."""
    patients = [zlib.crc32((study.patient or str(study.path)).encode()) for study in studies]
    held_out = torch.tensor([patient % VALIDATE_ONE_PATIENT_IN == 0 for patient in patients], dtype=torch.bool)
    verdicts = []
    for column, anchor in enumerate(anchors):
        labels = torch.tensor([float(anchor in study.anchors) for study in studies])
        known = torch.tensor([anchor not in study.doubted for study in studies], dtype=torch.bool)
        fitted, checked = known & ~held_out, known & held_out
        if _fewest(labels[fitted]) < MIN_CASES_TO_FIT or _fewest(labels[checked]) < MIN_CASES_TO_VALIDATE:
            continue
        refit = _refit(features[fitted], logits[fitted, column], labels[fitted], penalty)
        old, truth = logits[checked, column], labels[checked]
        new = refit.logit(old, features[checked])
        old_auroc, new_auroc = auroc(truth, old), auroc(truth, new)
        old_loss, new_loss = (functional.binary_cross_entropy_with_logits(scores, truth) for scores in (old, new))
        better = anchor not in assessed or (new_auroc > old_auroc and new_loss < old_loss)
        is_taken = better and is_clearly_useful(new_auroc, _fewest(truth))
        verdicts.append(Verdict(anchor, old_auroc, new_auroc, refit if is_taken else None))
    return verdicts


def _refit(features: Tensor, old: Tensor, labels: Tensor, penalty: float) -> Refit:
    ridge = fit_ridge(features, labels[:, None], penalty)
    # Left-out scores, since the ridge regression's own would look far surer than it is.
    readings = torch.stack([old, ridge.left_out[:, 0]], dim=1)
    weights = torch.tensor([auroc(labels, old) > MIN_OLD_AUROC, 1]) / (readings.std(dim=0) + 1e-6)
    slope, intercept = fit_logistic(readings @ weights[:, None], labels[:, None])
    old_weight, new_weight = (slope * weights).tolist()
    return Refit(old_weight, new_weight * ridge.weight[0], float(intercept + new_weight * ridge.bias[0]))


def _fewest(labels: Tensor) -> int:
    return int(min(labels.sum(), len(labels) - labels.sum()))


def _model_of(modality: Modality) -> ModuleType:
    from ml.eeg import site as eeg
    from ml.xray import site as xray

    return xray if modality is Modality.XRAY else eeg
