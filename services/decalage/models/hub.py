"""Finds a base model's files: in a folder, or on the Hugging Face hub."""

from pathlib import Path

from decalage.errors import UserError


def fetch(model: str, filename: str) -> Path:
    """Return one file of `model`, a folder or a hub name. A download shows a progress bar."""
    if Path(model).is_dir():
        path = Path(model, filename)
        if not path.is_file():
            raise UserError(f"the model folder {model} has no {filename}")
        return path

    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(model, filename))
    except (OSError, ValueError) as error:
        raise UserError(
            f"{model} is not a folder, and its {filename} could not be downloaded "
            f"from the Hugging Face hub: {error}"
        ) from error
