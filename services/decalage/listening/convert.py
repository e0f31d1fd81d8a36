"""Converts a Whisper model for faster-whisper. Run by `models.cache.converted`."""

import shutil
from pathlib import Path

from decalage.models.cache import run_converter
from decalage.models.hub import fetch

_COPIED = ("tokenizer.json", "preprocessor_config.json")


def convert(model: str, output: Path, int8: bool = True) -> None:
    from ctranslate2.converters import TransformersConverter

    # Only these are fetched, and into a folder of their own, so that nothing is unpickled.
    source = output / "source"
    source.mkdir()
    for name in ("config.json", "generation_config.json", "model.safetensors", *_COPIED):
        (source / name).symlink_to(fetch(model, name).resolve())
    converter = TransformersConverter(str(source), copy_files=list(_COPIED))
    converter.convert(str(output / "whisper"), quantization="int8" if int8 else None)
    shutil.rmtree(source)


if __name__ == "__main__":
    run_converter(convert)
