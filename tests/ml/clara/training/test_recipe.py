from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from ml.clara.candidates import NO_PROTOTYPE
from ml.clara.completion import Session
from ml.clara.edit.mixer import FEATURES
from ml.clara.edit.model import edit_model
from ml.clara.edit.network import modules_of, weights_of
from ml.clara.edit.vocabulary import Vocabulary
from ml.clara.reports import PastReport
from ml.clara.training.examples import Archive, Study, plain_sentences
from ml.clara.training.fit_network import Round
from ml.clara.training.recipe import train_edit_model
from ml.clara.words import words_of
from ml.studies import Analysis, Modality


@torch.no_grad()
def test_inference_in_numpy_matches_the_network_and_the_mixer():
    model = edit_model(Modality.XRAY)
    (network, mixer), fast = modules_of(model.weights), model.inference
    words, prototype = (model.vocabulary.encode(words_of(text)) for text in ("The heart is", "The heart is enlarged."))
    embedding, alignments = np.linspace(-1, 1, fast.embedding_size, dtype=np.float32), [0, 0, 0, 4, 0]
    study = network.study(torch.tensor([[3, 5]]), torch.tensor(embedding[None]))
    encoded = network.encode(torch.tensor([prototype]), torch.tensor([len(prototype)]))
    expected = network.predict(network.read(torch.tensor([words]), study)[:, -1], encoded, torch.tensor([alignments]))
    state = fast.start
    for word in words:
        state = fast.step(word, fast.study([3, 5], embedding), state)
    for ours, theirs in zip(fast.predict(state, fast.encode(tuple(prototype)), alignments), expected, strict=True):
        assert np.allclose(ours, theirs[0], atol=1e-4)
    rows, chances = torch.rand(4, FEATURES, generator=torch.manual_seed(0)), torch.full((4,), 0.1)
    assert np.allclose(fast.mix(rows.numpy(), chances.numpy()), mixer(rows, chances), rtol=1e-3)


def test_a_report_is_never_its_own_prototype():
    studies = [Study(PastReport("1", "The hila are normal."))]
    reports = plain_sentences(studies)
    vocabulary = Vocabulary(Modality.XRAY, ["_", "the", "hila"])
    (example,) = Archive(reports).examples(studies, reports, vocabulary, indexed=True)
    assert set(example.prototypes) == {tuple(vocabulary.encode(NO_PROTOTYPE))}


@pytest.mark.slow
def test_a_trained_model_follows_the_embedding_and_keeps_rare_words_out(index, suggest):
    random, wordings = Random(0), {(2.0,) * 64: "The hila look sharp.", (-2.0,) * 64: "The hila look clear."}
    embeddings = random.choices(list(wordings), k=80)
    studies = [Study(PastReport(str(number), wordings[one]), one) for number, one in enumerate(embeddings)]
    studies.append(Study(PastReport("rare", "The hila look zorbic.")))
    model = train_edit_model(Modality.XRAY, studies[6:], studies[:6], [Round(12, embedding_epochs=12)])
    index.add(study.report for study in studies)
    for embedding, wording in wordings.items():
        session = Session(Modality.XRAY, analysis=Analysis(Modality.XRAY, {}, embedding=embedding), model=model)
        assert suggest(index, wording[:14], session=session).text.rstrip(".") == wording[14:-1]
    assert "zorbic" not in model.vocabulary.ids
    assert model.would_recite(words_of("The hila look zorbic."))


def test_weights_survive_their_checkpoint(tmp_path):
    model = edit_model(Modality.EEG)
    saved = load_file(replace(model, weights=weights_of(*modules_of(model.weights))).save(tmp_path))
    assert saved.keys() == model.weights.keys()
    assert all(np.array_equal(saved[name], model.weights[name]) for name in saved)
