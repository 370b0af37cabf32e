"""Train a new edit model, and put it to use only if it saves more keys than the one in use."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from random import Random
from statistics import mean

from ml.clara.completion import Session
from ml.clara.edit.model import EditModel, edit_model
from ml.clara.prototypes import PrototypeIndex, temporary_index
from ml.clara.reports import Request, Section
from ml.clara.training.composed_reports import compose, random_anchors
from ml.clara.training.examples import Study
from ml.clara.training.fit_network import Round
from ml.clara.training.recipe import continue_training, train_edit_model
from ml.clara.training.typist import keys_to_type, typeable
from ml.studies import Analysis, Modality

FROM_NOTHING = (Round(10), Round(6, embedding_epochs=2, learning_rate=3e-3))
FROM_STARTERS = (Round(5),)
GOING_ON = Round(6, embedding_epochs=2, learning_rate=2e-3)
COMPOSED_BESIDE_REAL, COMPOSED_ALONE, COMPOSED_HELD_OUT = 200, 640, 16
FEWEST_TO_TRAIN, FEWEST_TO_VALIDATE, MOST_TO_VALIDATE = 30, 8, 100
NAMES = {Modality.XRAY: "X-ray", Modality.EEG: "EEG"}


def retrain(modality: Modality, training: Sequence[Study], validation: Sequence[Study], output: Path) -> str:
    """Go on from the model in use, which already knows how reports go, if there is one."""
    if len(training) < FEWEST_TO_TRAIN or len(validation) < FEWEST_TO_VALIDATE:
        return (
            f"The {NAMES[modality]} edit model is unchanged: it needs {FEWEST_TO_TRAIN} reports to learn from and "
            f"{FEWEST_TO_VALIDATE} of other patients to check, and has {len(training)} and {len(validation)}."
        )
    if not (old := _in_use(modality)):
        return rebuild(modality, training, validation, output)
    studies = [*training, *_composed(modality, min(COMPOSED_BESIDE_REAL, len(training) // 4))]
    return _keep_the_better(continue_training(old, studies, validation, GOING_ON), training, validation, output)


def rebuild(modality: Modality, training: Sequence[Study], validation: Sequence[Study], output: Path) -> str:
    studies = [*training, *_composed(modality, COMPOSED_BESIDE_REAL)]
    return _keep_the_better(train_edit_model(modality, studies, validation, FROM_NOTHING), training, validation, output)


def rebuild_from_starters(modality: Modality, output: Path) -> str:
    studies = _composed(modality, COMPOSED_HELD_OUT + COMPOSED_ALONE)
    validation, training = studies[:COMPOSED_HELD_OUT], studies[COMPOSED_HELD_OUT:]
    return _keep_the_better(train_edit_model(modality, training, validation, FROM_STARTERS), [], validation, output)


def _composed(modality: Modality, count: int) -> list[Study]:
    """These teach the network the starter sentences, which are all that a new clinic has."""
    random = Random(0)
    return [Study(compose(modality, random_anchors(modality, random), random)) for _ in range(count)]


def _keep_the_better(new: EditModel, archive: Sequence[Study], validation: Sequence[Study], output: Path) -> str:
    modality, checked = new.vocabulary.modality, validation[:MOST_TO_VALIDATE]
    old = _in_use(modality)
    with temporary_index(modality, (study.report for study in archive)) as index:
        keys, old_keys = (mean(_keys(one, index, study) for study in checked) if one else None for one in (new, old))
    assert keys is not None
    outcome = f"On {len(checked)} held-out reports the new {NAMES[modality]} edit model takes {keys:.1f} keys each"
    if old_keys is not None and old_keys <= keys:
        return f"{outcome} and the old one {old_keys:.1f}, so the old one stays."
    against = "" if old_keys is None else f" and the old one {old_keys:.1f}"
    return f"{outcome}{against}, so it was written to {new.save(output)}."


def _keys(model: EditModel, index: PrototypeIndex, study: Study) -> int:
    modality, report = index.modality, study.report
    session = Session(modality, analysis=Analysis(modality, {}, embedding=study.embedding), model=model)

    def suggest(section: Section, typed: str) -> str:
        request = Request(section, typed, report.anchors, report.findings if section is Section.IMPRESSION else "")
        session.fetch(request, index.search)
        return session.suggest(request).text

    return sum(keys_to_type(typeable(text), partial(suggest, section)) for section, text in report.sections())


def _in_use(modality: Modality) -> EditModel | None:
    try:
        return edit_model(modality)
    except FileNotFoundError:
        return None
