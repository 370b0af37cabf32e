from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from pydicom.data import get_testdata_file

from ml.studies import ANCHORS, Modality
from ml.study_files import Header
from ml.xray.analysis import analyse_films, suggested_by, trained_network
from ml.xray.film import Film
from ml.xray.network import LowerLayers, TopLayers, prepared, pretrained_layers
from ml.xray.reading import read_film


def picture_of(name):
    """Without its header, so that the picture alone decides."""
    return replace(
        read_film(Path(get_testdata_file(name, download=False)), shrunk=True), header=Header(), coloured=False
    )


@pytest.fixture(scope="module")
def chest():
    return picture_of("RG1_UNCR.dcm")


def assert_unassessed(analysis, reason):
    assert set(analysis.anchors.values()) == {None}
    assert (analysis.suggested, analysis.embedding) == ((), ())
    assert reason in analysis.remark


def test_a_chest_full_of_masses_is_assessed_and_not_called_normal(chest):
    [analysis] = analyse_films([chest])
    assert tuple(analysis.anchors) == ANCHORS[Modality.XRAY]
    assert analysis.anchors["No Finding"] < 0.2
    assert len(analysis.embedding) == 64


def test_findings_with_too_few_cases_to_judge_are_not_assessed(chest):
    anchors = analyse_films([chest])[0].anchors
    assert (anchors["Pneumothorax"], anchors["Fracture"]) == (None, None)


@pytest.mark.parametrize("name", ["RG3_UNCR.dcm", "693_UNCR.dcm", "MR2_UNCR.dcm", "OT-PAL-8-face.dcm"])
def test_other_body_parts_get_no_chest_predictions(name):
    assert_unassessed(analyse_films([picture_of(name)])[0], "frontal chest film")


@pytest.mark.parametrize("change", [np.rot90, np.flipud, np.zeros_like, lambda levels: levels.max() - levels])
def test_a_chest_shown_wrongly_gets_no_predictions(chest, change):
    assert_unassessed(analyse_films([Film(change(chest.levels), chest.curve)])[0], "frontal chest film")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"header": Header(view="LL")}, "lateral"),
        ({"header": Header(view="LEFT LATERAL")}, "lateral"),
        ({"header": Header(equipment="CT")}, "not a radiograph"),
        ({"coloured": True}, "colour"),
        ({"levels": np.zeros((32, 32), np.uint16)}, "pixels across"),
    ],
)
def test_what_the_file_says_can_rule_a_film_out(chest, fields, reason):
    assert_unassessed(analyse_films([replace(chest, **fields)])[0], reason)


def test_a_film_scores_the_same_alone_or_among_others(chest):
    mixed = analyse_films(
        iter([replace(chest, coloured=True), chest, Film(np.flipud(chest.levels), chest.curve), chest])
    )
    assert [bool(analysis.embedding) for analysis in mixed] == [False, True, False, True]
    assert mixed[3].anchors == pytest.approx(mixed[1].anchors, abs=1e-4)


@pytest.mark.parametrize(
    ("anchors", "suggested"),
    [
        ({"No Finding": 0.7, "Edema": 0.1, "Fracture": None}, ("No Finding",)),
        ({"No Finding": 0.7, "Edema": 0.45, "Cardiomegaly": 0.9}, ("Cardiomegaly", "Edema")),
        ({"No Finding": 0.3, "Edema": 0.2}, ()),
        ({"No Finding": None}, ()),
    ],
)
def test_no_finding_is_offered_only_alone_and_only_when_likely(anchors, suggested):
    assert suggested_by(anchors) == suggested


@torch.inference_mode()
def test_the_two_parts_together_are_densenet():
    layers, film = pretrained_layers(), torch.randn(1, 1, 96, 96, generator=torch.Generator().manual_seed(0))
    standard = (film - film.mean()) / (film.std() + 1e-3)
    ours = TopLayers(layers).block(LowerLayers(layers)(film))
    assert torch.allclose(ours, layers(standard.expand(-1, 3, -1, -1)).relu(), atol=1e-3)


def test_integers_agree_with_floats(chest):
    [quick], [exact] = analyse_films([chest]), analyse_films([chest], exact=True)
    assert quick.anchors == pytest.approx(exact.anchors, abs=0.07)
    assert np.corrcoef(quick.embedding, exact.embedding)[0, 1] > 0.98


@pytest.mark.parametrize("capability", ["DEFAULT", "SVE256"])
def test_processors_without_avx2_work_in_floats(monkeypatch, request, capability):
    monkeypatch.setattr("torch.backends.cpu.get_cpu_capability", lambda: capability)
    trained_network.cache_clear()
    request.addfinalizer(trained_network.cache_clear)
    assert isinstance(trained_network()[0][0], LowerLayers)


@torch.inference_mode()
def test_an_anchors_heat_adds_up_to_its_fine_tuned_logit(chest):
    network = trained_network()[0]
    outputs, head, average_film = (
        network(prepared(chest.image())[None]),
        network[1].from_embedding,
        network[1].top.norm.bias,
    )
    assert torch.allclose(outputs.heat.sum(dim=-1), head(outputs.embeddings) - head(average_film), atol=1e-3)


def test_each_assessed_finding_has_heat_and_the_hearts_is_over_the_heart(chest):
    [analysis] = analyse_films([chest])
    assert {*analysis.heat, "No Finding"} == {name for name, chance in analysis.anchors.items() if chance is not None}
    row, column = divmod(np.argmax(analysis.heat["Cardiomegaly"]), 7)
    assert 3 <= row <= 5 and 2 <= column <= 5


def test_chest_films_from_other_machines_are_assessed(public_data):
    films = (read_film(path) for path in public_data.glob("xray/dicom/chest/*") if "Fake" not in path.name)
    assert [analysis.remark for analysis in analyse_films(films)] == [""] * 5
