from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from ml import runtime
from ml.deepenroll.learning import site


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "_checkpoint_folders", [runtime.SHIPPED_CHECKPOINTS])

    def run(*options):
        call_command(
            "train", "deepenroll", "--site", "--output", tmp_path / "models", *options, stderr=(said := StringIO())
        )
        return said.getvalue()

    return run


def test_a_site_without_decisions_is_told_how_many_it_needs(trial, train, tmp_path):
    with pytest.raises(CommandError, match=r"Only 0 patients.*at least 25"):
        train()
    assert not (tmp_path / "models").exists()


def test_a_site_cannot_change_the_encoder_under_a_trained_network(train):
    with pytest.raises(CommandError, match="afresh"):
        train("--encoder", "another")


@pytest.mark.slow
@pytest.mark.parametrize(("least_gain", "is_written"), [(0.02, True), (1, False)])
def test_overrides_train_a_model_that_is_written_only_if_it_validates_better(
    rest, trial, cast, ids, train, tmp_path, monkeypatch, least_gain, is_written
):
    for patient in (cast["eligible"], cast["possible"], cast["ineligible"]):
        url = f"/api/trials/{trial.pk}/patients/{patient.pk}/overrides/{ids['I1']}/"
        assert rest.put(url, {"standing": "fails", "reason": "Miscoded"}).status_code == 200
    monkeypatch.setattr(site, "is_held_out", str(cast["possible"].pk).__eq__)
    for name, value in {
        "LEAST_PATIENTS": 3,
        "LEAST_HELD_OUT": 1,
        "LEAST_GAIN": least_gain,
        "MOST_FORGOTTEN": 9,
    }.items():
        monkeypatch.setattr(site, name, value)
    assert ("Kept the model in use" in train()) != is_written
    assert (tmp_path / "models" / "deepenroll.safetensors").exists() == is_written
