import json
from collections import Counter
from random import Random

import pytest

from ml.clara.anchors import anchor_claims
from ml.clara.guards.claims import claims
from ml.clara.reports import Section
from ml.clara.starters import starters, topics
from ml.clara.training.composed_reports import compose, random_anchors
from ml.clara.words import finished, words_of
from ml.language.sentences import split_sentences
from ml.studies import ANCHORS, Modality


@pytest.mark.parametrize("modality", Modality)
def test_every_anchor_has_an_impression_and_a_sentence_that_states_it(modality):
    by_anchor = {topic.anchor: topic.starters for topic in topics(modality)}
    for anchor in ANCHORS[modality]:
        assert any(starter.section == Section.IMPRESSION for starter in by_anchor[anchor])
        made = {
            (c.finding, c.present) for starter in by_anchor[anchor] for c in claims(modality, words_of(starter.text))
        }
        assert made & {(claim.finding, claim.present) for claim in anchor_claims(modality, (anchor,))}, anchor


@pytest.mark.parametrize("modality", Modality)
def test_there_are_some_hundreds_and_each_is_one_sentence(modality):
    texts = {starter.text for starter in starters(modality)}
    assert len(texts) > 500
    assert [text for text in texts if split_sentences(text) != [text]] == []


@pytest.mark.parametrize("modality", Modality)
def test_composed_reports_agree_with_their_anchors(modality):
    random = Random(1)
    for _ in range(40):
        report = compose(modality, random_anchors(modality, random), random)
        sentences = split_sentences(f"{report.findings} {report.impression}")
        made = [claim for sentence in sentences for claim in claims(modality, words_of(sentence))]
        assert made
        assert not any(claim.contradicts(held) for claim in made for held in anchor_claims(modality, report.anchors))


def test_no_starter_is_the_wording_of_a_single_open_i_report(public_data):
    rows = map(json.loads, (public_data / "xray/open-i/reports.jsonl").read_text().splitlines())
    texts = (f"{row['findings']}\n\n{row['impression']}" for row in rows if row["split"] == "train")
    counts = Counter(words for text in texts for words in {finished(words_of(one)) for one in split_sentences(text)})
    long_ones = (starter.text for starter in starters(Modality.XRAY) if len(starter.text.split()) > 4)
    assert [text for text in long_ones if counts[finished(words_of(text))] == 1] == []
