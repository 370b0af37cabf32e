from random import Random

import pytest
import torch

from ml.clara.candidates import NO_PROTOTYPE
from ml.clara.completion import Session
from ml.clara.examples import Archive, Study, plain_sentences
from ml.clara.fitting import Round
from ml.clara.model import edit_model
from ml.clara.reports import PastReport
from ml.clara.training import train_edit_model
from ml.clara.vocabulary import Vocabulary
from ml.clara.words import words_of
from ml.studies import Modality


def test_stepping_the_decoder_matches_reading_the_whole_draft():
    model = edit_model(Modality.XRAY)
    network, words = model.network, model.vocabulary.encode(words_of("The heart is enlarged."))
    place = network.words.weight.device
    study = network.study(torch.tensor([[3]], device=place), torch.ones(1, network.embedding.in_features, device=place))
    state = None
    for word in words:
        state = network.step(word, study, state)
    assert torch.allclose(state[0], network.read(torch.tensor([words], device=place), study)[:, -1], atol=1e-3)


def test_a_report_is_never_its_own_prototype():
    studies = [Study(PastReport("1", "The hila are normal."))]
    reports = plain_sentences(studies)
    vocabulary = Vocabulary(Modality.XRAY, ["_", "the", "hila"])
    (example,) = Archive(reports).examples(studies, reports, vocabulary, indexed=True)
    assert set(example.prototypes) == {tuple(vocabulary.encode(NO_PROTOTYPE))}


@pytest.mark.slow
def test_a_trained_model_follows_the_embedding_and_keeps_rare_words_out(index, suggest):
    random, wordings = Random(0), {(2.0,) * 64: "The hila look dense.", (-2.0,) * 64: "The hila look bulky."}
    embeddings = random.choices(list(wordings), k=80)
    studies = [Study(PastReport(str(number), wordings[one]), one) for number, one in enumerate(embeddings)]
    studies.append(Study(PastReport("rare", "The hila look zorbic.")))
    model = train_edit_model(Modality.XRAY, studies[6:], studies[:6], [Round(12, embedding_epochs=12)])
    index.add(study.report for study in studies)
    for embedding, wording in wordings.items():
        session = Session(Modality.XRAY, embedding=embedding, model=model)
        assert suggest(index, wording[:14], session=session).text.rstrip(".") == wording[14:-1]
    assert "zorbic" not in model.vocabulary.ids
    assert model.would_recite(words_of("The hila look zorbic."))
