import json
from contextlib import suppress
from dataclasses import asdict, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.deepenroll.criteria import read_criterion
from ml.deepenroll.planning.editing import controls_of, edited
from ml.deepenroll.planning.trees import from_json, to_json, walk
from ml.errors import BadInput

CRITERIA = [
    read_criterion(kind, text)
    for kind, text in [
        ("inclusion", "Women aged 18 to 65 years"),
        ("inclusion", "HbA1c between 7 and 10% within the last 3 months"),
        ("inclusion", "At least two of: asthma, gout or obesity"),
        ("inclusion", "If diabetic, on metformin for at least 8 weeks"),
        ("exclusion", "Stroke or ALT above 3 times the upper limit of normal"),
        ("exclusion", "Cancer other than basal cell carcinoma, or allergy to penicillin"),
        ("exclusion", "NYHA class III or IV heart failure, or prednisone over 10 mg daily"),
        ("exclusion", "Positive test for HIV, or any zorbling of the flange"),
    ]
]


def controls(criterion):
    return {c.name: c.value for path, node in walk(criterion.tree) for c in controls_of(node, path)}


def reading(kind, text, values):
    criterion = read_criterion(kind, text)
    return replace(criterion, tree=edited(criterion, values)).reading()


@pytest.mark.parametrize("criterion", CRITERIA, ids=lambda criterion: criterion.text)
def test_a_tree_survives_storage_and_an_untouched_form(criterion):
    stored = from_json(json.loads(json.dumps(to_json(criterion.tree))))
    assert (stored, asdict(stored)) == (criterion.tree, asdict(criterion.tree))
    assert edited(criterion, controls(criterion)) == criterion.tree


@pytest.mark.parametrize(
    ("kind", "text", "values", "same_as"),
    [
        ("inclusion", "HbA1c > 7%", {"0.range.low": "8", "0.range.low_sign": ">="}, "HbA1c at least 8%"),
        ("inclusion", "HbA1c > 7%", {"0.range.low": "", "0.range.high": "6", "0.range.high_sign": "<"}, "HbA1c < 6%"),
        ("exclusion", "ALT > 90 U/L", {"0.0.range.low": "2", "0.0.range.low_unit": "x uln"}, "ALT > 2 x ULN"),
        ("inclusion", "Gout", {"0.term": "asthma"}, "Asthma"),
        ("inclusion", "Gout or asthma", {"0.join": "all"}, "Gout and asthma"),
        ("exclusion", "Gout or asthma", {"0.0.1.action": "remove"}, "Gout"),
        ("exclusion", "Stroke", {"0.0.window.most_days": "30"}, "Stroke in the last 30 days"),
        ("exclusion", "Stroke in the last 30 days", {"0.0.window.most_days": ""}, "Stroke"),
        ("exclusion", "Zorbled flange", {"0.0.wording": "gout or asthma"}, "Gout or asthma"),
        ("exclusion", "Zorbled flange", {"0.wording": "Gout"}, "Gout"),
    ],
)
def test_an_edit_means_what_the_same_words_would(kind, text, values, same_as):
    assert reading(kind, text, values) == read_criterion(kind, same_as).reading()


def test_a_whole_criterion_can_be_turned_round_asked_or_set_aside():
    readings = [reading("exclusion", "Gout", {"0.action": action}) for action in ("opposite", "ask", "remove")]
    assert readings == ["Needs: gout", "To ask at the visit", "A remark that rules nobody out"]


@pytest.mark.parametrize(
    ("values", "why"),
    [
        ({"0.range.low": "nan"}, "must be a number"),
        ({"0.range.low": ""}, "Give a lower limit"),
        ({"0.range.high": "3"}, "is above the upper limit"),
        ({"0.range.low_unit": "kg"}, "cannot be given in"),
        ({"0.window.most_days": "-4"}, "not negative"),
        ({"0.term": ""}, "Say what"),
        ({"0.range.lwo": "3"}, "no control named"),
        ({"0.link.HbA1c": "perhaps"}, "A link must be"),
    ],
)
def test_a_value_that_cannot_hold_is_refused_with_its_cause(values, why):
    with pytest.raises(BadInput, match=why):
        reading("inclusion", "HbA1c > 7%", values)


@given(st.data())
def test_whatever_is_typed_gives_a_storable_tree_or_a_refusal(data):
    criterion = data.draw(st.sampled_from(CRITERIA))
    names = [*controls(criterion), *(f"{path}.action" for path, _ in walk(criterion.tree))]
    typed = st.sampled_from(["", "0", "2", "1e30", "on", "any", "remove", "opposite", "ask", "gout; x", "year", "≥"])
    with suppress(BadInput):
        tree = edited(criterion, data.draw(st.dictionaries(st.sampled_from(names), typed, max_size=3)))
        assert from_json(to_json(tree)) == tree
        assert replace(criterion, tree=tree).reading()


def test_a_coordinator_can_doubt_a_finding_and_clear_the_doubt():
    plain = read_criterion("exclusion", "Stroke")
    doubted = replace(plain, tree=edited(plain, {"0.0.is_doubted": "yes"}))
    assert "other words may narrow it" in doubted.reading()
    assert edited(doubted, {"0.0.is_doubted": controls(plain)["0.0.is_doubted"]}) == plain.tree
