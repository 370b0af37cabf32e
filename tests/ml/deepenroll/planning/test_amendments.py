import pytest

from ml.deepenroll.criteria import read_criterion
from ml.deepenroll.planning.amendments import Wording, counterparts, merged
from ml.deepenroll.planning.editing import edited


def wordings(*texts, kind="exclusion"):
    return [Wording(kind, text, read_criterion(kind, text).tree) for text in texts]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (["Gout", "Asthma"], ["Stroke", "asthma.", "Gout"], [None, 1, 0]),
        (["ALT above 90 U/L"], ["AST above 90 U/L"], [None]),
        (["eGFR below 45"], ["Estimated GFR of less than 30 at screening"], [0]),
        (["Hemoglobin below 9", "Hemoglobin above 18"], ["Hemoglobin above 17", "Hemoglobin below 10"], [1, 0]),
        (["Gout"], ["Gout", "Gout"], [0, None]),
        (["Unable to give consent"], ["Plans to move away during the study"], [None]),
    ],
)
def test_a_criterion_is_known_again_by_its_words_or_its_subject(old, new, expected):
    assert counterparts(wordings(*old), wordings(*new)) == expected


def test_an_inclusion_never_continues_an_exclusion():
    assert counterparts(wordings("Gout"), wordings("Gout", kind="inclusion")) == [None]


def test_a_merge_keeps_what_only_one_side_changed():
    base, reread = (read_criterion("inclusion", f"HbA1c > {value}%") for value in (7, 8))
    corrected = edited(base, {"0.range.low": "6", "0.link": "Glyco Hb"})
    tree = merged(base.tree, corrected, reread.tree)
    assert (tree.range.low.value, tree.also) == (8, ("Glyco Hb",))


def test_links_do_not_pass_to_another_term():
    base, reread = (read_criterion("inclusion", text) for text in ("Gout", "Asthma"))
    assert merged(base.tree, edited(base, {"0.link": "Podagra"}), reread.tree) == reread.tree
