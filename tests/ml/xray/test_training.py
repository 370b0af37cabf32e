import json

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors import safe_open

from ml.errors import BadInput
from ml.linear import fit_logistic, fit_ridge
from ml.xray.corpus import Role, read_examples
from ml.xray.network import TrainedLayers, pretrained_layers
from ml.xray.training import is_useful, train


def write_open_i(folder, splits):
    (folder / "open-i/frontal").mkdir(parents=True)
    reports = []
    for number, split in enumerate(splits):
        noise = np.random.default_rng(number).integers(0, 255, (32, 32), np.uint8)
        Image.fromarray(noise).save(folder / f"open-i/frontal/{number}.png")
        anchors = ["Edema" if number % 2 else "No Finding"]
        reports.append({"split": split, "images": [f"frontal/{number}.png"], "anchors": anchors, "mesh": anchors})
    (folder / "open-i/reports.jsonl").write_text("\n".join(map(json.dumps, reports)))


def write_nih(folder):
    (folder / "nih").mkdir()
    rows = "a.jpg,6,Effusion,Mass\nb.jpg,6,No Finding,\nc.jpg,7,No Finding,\n"
    (folder / "nih/labels.csv").write_text("path,patient_id,labels_nlp,labels_radiologist_box\n" + rows)


def test_the_test_split_is_never_read(tmp_path):
    write_open_i(tmp_path, ["train", "test", "validation"])
    write_nih(tmp_path)
    assert [example.role for example in read_examples(tmp_path)] == [Role.TRAIN, Role.VALIDATION, *[Role.EXTRA] * 3]


def test_nih_films_alone_are_split_by_patient(tmp_path):
    write_nih(tmp_path)
    examples = read_examples(tmp_path)
    assert [example.role for example in examples] == [Role.VALIDATION, Role.VALIDATION, Role.TRAIN]
    assert examples[0].anchors == {"Pleural Effusion", "Lung Lesion"}


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(BadInput, match="open-i"):
        train(tmp_path, tmp_path)


def test_ridge_weights_give_the_left_out_scores():
    torch.manual_seed(0)
    features, targets = torch.randn(150, 20) * 3 + 1, torch.randn(150, 2)
    targets[:, 0] += features[:, 0]
    without_first = fit_ridge(features[1:], targets[1:], 2.0)
    refitted = without_first.weight @ features[0] + without_first.bias
    assert torch.allclose(fit_ridge(features, targets, 2.0).left_out[0], refitted, atol=0.05)


def test_calibration_recovers_the_true_odds():
    torch.manual_seed(0)
    scores = torch.randn(20_000, 1)
    slope, intercept = fit_logistic(scores, torch.bernoulli((2 * scores - 3).sigmoid()))
    assert (slope.item(), intercept.item()) == pytest.approx((2, -3), abs=0.15)


@pytest.mark.parametrize(
    ("cases", "left_out", "validation", "useful"),
    [(50, 0.8, 0.7, True), (49, 0.9, 0.9, False), (99, 0.71, 0.9, False), (99, 0.9, float("nan"), False)],
)
def test_an_anchor_needs_enough_cases_and_a_fair_auroc(cases, left_out, validation, useful):
    assert is_useful({"train_cases": cases, "left_out_auroc": left_out, "validation_auroc": validation}) is useful


@pytest.mark.slow
def test_training_on_too_few_films_gives_a_checkpoint_that_claims_nothing(tmp_path):
    write_open_i(tmp_path / "xray", ["train"] * 4 + ["validation"] * 2)
    train(tmp_path, tmp_path, epochs=2)
    with safe_open(tmp_path / "xray.safetensors", "pt") as file:
        assert json.loads(file.metadata()["settings"])["assessed"] == []
        assert set(file.keys()) == set(TrainedLayers(pretrained_layers()).state_dict())
        assert file.get_tensor("from_regions.weight").isfinite().all()
