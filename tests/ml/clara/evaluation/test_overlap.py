import pytest

from ml.clara.evaluation.overlap import bleu, cider, tokens


def test_the_scores_are_those_that_pycocoevalcap_gives():
    written = ["The lungs are clear.", "There is a left effusion", "The heart is large."]
    references = ["The lungs are clear.", "There is a small left effusion.", "The heart is normal in size."]
    pair = [[tokens(text, with_stops=True) for text in texts] for texts in (written, references)]
    assert bleu(*pair) == pytest.approx([0.714866, 0.640822, 0.559066, 0.459583], abs=1e-5)
    assert cider(*pair) == pytest.approx([10, 4.181043, 2.541826], abs=1e-5)


def test_a_blank_matches_no_word():
    assert set(tokens("A [left | right] effusion.")) & {"left", "right", "effusion", "."} == {"effusion"}
