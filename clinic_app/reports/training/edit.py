from collections.abc import Sequence
from pathlib import Path
from zlib import crc32

from clinic_app.reports.training.reported import Reported, at_this_clinic, has_public_layout, in_folder
from ml.clara.training.examples import Study
from ml.clara.training.open_i import open_i_reports
from ml.clara.training.retraining import rebuild, rebuild_from_starters, retrain
from ml.errors import BadInput
from ml.studies import Analysis, Modality
from ml.study_analysis import analyse_files

HOLD_OUT_ONE_PATIENT_IN = 5


def train(data: Path, output: Path) -> str:
    """The public data sets rebuild the shipped models. Any other folder goes on from the models in use."""
    if not has_public_layout(data):
        with in_folder(data) as reported:
            return _retrain(reported, output)
    training, validation = (
        _studies([Reported(Modality.XRAY, one.report, "", one.film) for one in open_i_reports(data, split)])
        for split in ("train", "validation")
    )
    return f"{rebuild(Modality.XRAY, training, validation, output)}\n{rebuild_from_starters(Modality.EEG, output)}"


def train_on_site(output: Path) -> str:
    return _retrain(at_this_clinic(), output)


def _retrain(reported: Sequence[Reported], output: Path) -> str:
    if not reported:
        raise BadInput("This clinic has no signed or imported report to learn from.")
    outcomes = []
    for modality in Modality:
        if its := [one for one in reported if one.modality == modality]:
            training, validation = ([one for one in its if _is_held_out(one) == held] for held in (False, True))
            outcomes.append(retrain(modality, _studies(training), _studies(validation), output))
    return "\n".join(outcomes)


def _is_held_out(one: Reported) -> bool:
    """By a hash, so that no later run validates on a patient whom the model in use has learnt from."""
    return crc32((one.patient or one.report.id).encode(errors="replace")) % HOLD_OUT_ONE_PATIENT_IN == 0


def _studies(reported: Sequence[Reported]) -> list[Study]:
    """A file that cannot be read leaves its report without an embedding."""
    paths = [one.path for one in reported if one.path and one.embedding is None]
    analysed = zip(paths, analyse_files(paths), strict=True)
    embeddings = {path: analysis.embedding for path, analysis in analysed if isinstance(analysis, Analysis)}
    return [Study(one.report, one.embedding or (embeddings.get(one.path, ()) if one.path else ())) for one in reported]
