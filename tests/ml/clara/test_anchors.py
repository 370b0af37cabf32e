import pytest

from ml.clara.anchors import AnchorChoice, look_up, named_anchors
from ml.studies import ANCHORS, Modality


@pytest.mark.parametrize(
    ("modality", "typed", "first"),
    [
        (Modality.XRAY, "cardiome", AnchorChoice("Cardiomegaly")),
        (Modality.XRAY, "EFF", AnchorChoice("Pleural Effusion")),
        (Modality.XRAY, "ptx", AnchorChoice("Pneumothorax", "PTX")),
        (Modality.XRAY, "big he", AnchorChoice("Cardiomegaly", "big heart")),
        (Modality.EEG, "spike and", AnchorChoice("Epileptiform Discharges", "spike-and-wave")),
    ],
)
def test_type_ahead_finds_an_anchor_by_its_name_or_a_synonym(modality, typed, first):
    assert look_up(modality, typed)[0] == first


@pytest.mark.parametrize("modality", Modality)
def test_nothing_typed_lists_every_anchor(modality):
    assert tuple(choice.anchor for choice in look_up(modality, " ")) == ANCHORS[modality]


def test_a_free_word_matches_no_anchor():
    assert look_up(Modality.XRAY, "granuloma") == []


def test_anchors_are_recognised_in_synonyms_and_phrases_unless_denied():
    given = ["chf", "small left effusion", "no pneumothorax", "granuloma"]
    assert named_anchors(Modality.XRAY, given) == ("Edema", "Pleural Effusion")
