"""Train the edit model of one modality."""

import re
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import torch
from torch.optim.swa_utils import AveragedModel

from ml.clara.edit.model import EditModel
from ml.clara.edit.network import EditNetwork, Mixer, modules_of, weights_of
from ml.clara.edit.vocabulary import Vocabulary
from ml.clara.reports import PastReport, Sentences
from ml.clara.starters import starters
from ml.clara.training.examples import Archive, Example, Study, plain_sentences, reports_having
from ml.clara.training.fit_mixer import Choice, choices, fit_mixer
from ml.clara.training.fit_network import Round, fit_network
from ml.clara.words import fingerprint, finished, words_of
from ml.devices import device
from ml.studies import Modality

OTHER_CLINIC_REPORTS, OTHER_CLINIC_ARCHIVE = 100, 800
EMBEDDING_SIZE = 64


def train_edit_model(
    modality: Modality, training: Sequence[Study], validation: Sequence[Study], rounds: Sequence[Round]
) -> EditModel:
    """The network learns from `training`, and the mixer from `validation`."""
    torch.manual_seed(0)
    reports = plain_sentences(training)
    vocabulary = Vocabulary.of(modality, reports)
    network = EditNetwork(len(vocabulary.words), EMBEDDING_SIZE).to(device())
    seen, unseen = _examples(training, reports, validation, vocabulary)
    averaged = AveragedModel(network)  # The mean of the rounds' weights does better on new text than any one of them.
    for plan in rounds:
        fit_network(network, seen, unseen, vocabulary, plan)
        averaged.update_parameters(network)
    network.load_state_dict(averaged.module.state_dict())
    mixer = Mixer()
    fit_mixer(mixer, at_three_clinics(EditModel(vocabulary, weights_of(network, mixer)), training, validation))
    return EditModel(vocabulary, weights_of(network, mixer), one_offs(modality, reports))


def continue_training(old: EditModel, training: Sequence[Study], validation: Sequence[Study], plan: Round) -> EditModel:
    """The vocabulary grows by the new reports' words. The mixer stays, since it knows nothing of any wording."""
    torch.manual_seed(0)
    modality, reports = old.vocabulary.modality, plain_sentences(training)
    theirs = Vocabulary.of(modality, reports)
    vocabulary = Vocabulary(modality, list(dict.fromkeys(old.vocabulary.words + theirs.words)))
    old_network, mixer = modules_of(old.weights)
    network = EditNetwork(len(vocabulary.words), old_network.embedding.in_features)
    for name, values in old_network.state_dict().items():
        network.state_dict()[name][: len(values)] = values
    fit_network(network.to(device()), *_examples(training, reports, validation, vocabulary), vocabulary, plan)
    return EditModel(vocabulary, weights_of(network, mixer), old.one_offs | one_offs(modality, reports))


def _examples(
    training: Sequence[Study], reports: Sequence[Sentences], validation: Sequence[Study], vocabulary: Vocabulary
) -> tuple[list[Example], list[Example]]:
    archive = Archive(reports)
    seen = archive.examples(training, reports, vocabulary, indexed=True)
    return seen, archive.examples(validation, plain_sentences(validation), vocabulary, indexed=False)


def one_offs(modality: Modality, reports: Sequence[Sentences]) -> frozenset[str]:
    counts = reports_having(reports)
    ours = {finished(words_of(starter.text)) for starter in starters(modality)}
    return frozenset(fingerprint(words) for words, count in counts.items() if count == 1 and words not in ours)


def at_three_clinics(model: EditModel, training: Sequence[Study], validation: Sequence[Study]) -> list[Choice]:
    """One holds the training reports, one nothing yet, and one writes in a style that the network never saw."""
    archive, few = [study.report for study in training], validation[:OTHER_CLINIC_REPORTS]
    style = _other_style(model.vocabulary)
    restyled = [replace(study, report=_restyled(study.report, style)) for study in few]
    return [
        *choices(model, archive, validation),
        *choices(model, [], few),
        *choices(model, [_restyled(report, style) for report in archive[:OTHER_CLINIC_ARCHIVE]], restyled),
    ]


def _other_style(vocabulary: Vocabulary) -> dict[str, str]:
    """Swap a third of the words, for one another or for words that do not exist."""
    random = Random(0)
    words = [word for word in vocabulary.words if word.isalpha() and len(word) > 3 and random.random() < 1 / 3]
    return {
        word: other if random.random() < 0.7 else f"{word}ish" for word, other in zip(words, words[::-1], strict=True)
    }


def _restyled(report: PastReport, style: dict[str, str]) -> PastReport:
    def swapped(word: re.Match[str]) -> str:
        other = style.get(word[0].lower(), word[0])
        return other.capitalize() if word[0].istitle() else other

    findings, impression = (re.sub(r"\w+", swapped, text) for _, text in report.sections())
    return replace(report, findings=findings, impression=impression)
