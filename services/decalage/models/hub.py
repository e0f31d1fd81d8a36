"""Finds a base model's files: in a folder, or on the Hugging Face hub."""

from contextlib import suppress
from pathlib import Path

from decalage.errors import UserError

WEIGHTS = "model.safetensors"


def fetch(model: str, filename: str, revision: str | None = None) -> Path:
    """Return one file of `model`, a folder or a hub name. A download shows a progress bar."""
    if Path(model).is_dir():
        path = Path(model, filename)
        if not path.is_file():
            raise UserError(f"the model folder {model} has no {filename}")
        return path

    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(model, filename, revision=revision))
    except (OSError, ValueError) as error:
        raise UserError(
            f"{model} is not a folder, and its {filename} could not be downloaded "
            f"from the Hugging Face hub: {error}"
        ) from error


def located(model: str) -> str:
    """A name for `model` that holds in any working directory."""
    return str(Path(model).resolve()) if Path(model).is_dir() else model


def fetch_weights(model: str) -> Path:
    """The model's safetensors. A pickled checkpoint could run code, so none is ever opened.

    Most OPUS-MT models were published as pickles. The hub's own converter keeps their
    safetensors in a pull request.
    """
    try:
        return fetch(model, WEIGHTS)
    except UserError:
        if Path(model).is_dir():
            raise
        from huggingface_hub import get_repo_discussions

        with suppress(OSError, ValueError):
            for request in get_repo_discussions(model, author="SFconvertbot"):
                if request.git_reference:
                    return fetch(model, WEIGHTS, request.git_reference)
        raise
