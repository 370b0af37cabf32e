"""Where models' weights come from. Every model goes through here."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ml.errors import BadInput

if TYPE_CHECKING:
    import torch

SHIPPED_CHECKPOINTS = Path(__file__).parent / "weights"
PRETRAINED = ("sentence-transformers/all-MiniLM-L6-v2", "timm/densenet121.tv_in1k")  # All that inference loads.
HOW_TO_FETCH = (
    "Run `cohortscribe fetch_models FOLDER` on a machine with internet access, and set COHORTSCRIBE_PRETRAINED to that "
    "folder."
)
_checkpoint_folders = [SHIPPED_CHECKPOINTS]


def prefer_checkpoints_in(folder: Path) -> None:
    """Let a site's own checkpoints stand in for the shipped ones."""
    _checkpoint_folders[:] = [folder, SHIPPED_CHECKPOINTS]


def load_checkpoint(name: str) -> tuple[dict[str, "torch.Tensor"], dict[str, Any]]:
    """The tensors (on the CPU, as stored) and the settings that `save_checkpoint` was given."""
    return _load(name, "pt")


def load_arrays(name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The same as numpy arrays, for a model that runs without torch."""
    return _load(name, "np")


def _load(name: str, framework: str) -> tuple[dict[str, Any], dict[str, Any]]:
    from safetensors import safe_open

    paths = [folder / f"{name}.safetensors" for folder in _checkpoint_folders]
    with safe_open(next(filter(Path.exists, paths), paths[-1]), framework=framework) as file:
        names = file.keys()
        return {key: file.get_tensor(key) for key in names}, json.loads(file.metadata()["settings"])


def save_checkpoint(
    name: str, folder: Path, tensors: Mapping[str, "torch.Tensor"], settings: Mapping[str, Any]
) -> Path:
    """Write tensors in half precision, with JSON settings. A reader never sees half a file."""
    from safetensors.torch import save_file

    folder.mkdir(parents=True, exist_ok=True)
    halved = {key: (t.half() if t.is_floating_point() else t).cpu().contiguous() for key, t in tensors.items()}
    partial = folder / f"{name}.partial"
    save_file(halved, partial, metadata={"settings": json.dumps(settings)})
    return partial.replace(folder / f"{name}.safetensors")


def pretrained_folder(repository: str) -> Path:
    """A pretrained model's files: from `COHORTSCRIBE_PRETRAINED` if set, else Hugging Face, fetched once."""
    if folder := os.environ.get("COHORTSCRIBE_PRETRAINED"):
        if not Path(folder, repository).is_dir():
            raise BadInput(f"The pretrained model {repository} is not in {folder}. {HOW_TO_FETCH}")
        return Path(folder, repository)
    try:
        return _from_hub(repository)
    except OSError as error:
        raise BadInput(f"The pretrained model {repository} could not be downloaded. {HOW_TO_FETCH}") from error


def _from_hub(repository: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    wanted = ["model.safetensors", "config.json", "tokenizer*.json", "special_tokens_map.json", "vocab.txt"]
    with suppress(LocalEntryNotFoundError):  # A clinic's server should not call out at each start.
        cached = Path(snapshot_download(repository, allow_patterns=wanted, local_files_only=True))
        if (cached / "model.safetensors").exists():
            return cached
    return Path(snapshot_download(repository, allow_patterns=wanted))
