"""Converts a model once, in a process of its own, and keeps the result."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from decalage.errors import UserError

# Raise this when a converter's output changes, so that older conversions are not used.
REVISION = 5
_FAULT = "fault.txt"


def cache_root() -> Path:
    return Path(os.environ.get("DECALAGE_CACHE_DIR") or user_cache_path("decalage"))


def converted(
    converter: str, model: str, depends_on: Iterable[Path] = (), *, int8: bool = True
) -> Path:
    """Return the folder that the module `converter` wrote for `model`, running it if need be.

    A child process does the work, so the caller never holds torch in memory.
    """
    digest = hashlib.sha256(f"{REVISION} {converter} {int8}".encode())
    if Path(model).is_dir():
        depends_on = [*depends_on, *sorted(Path(model).glob("*.safetensors"))]
        depends_on += sorted(Path(model).glob("*.json"))
    else:
        digest.update(model.encode())
    for path in depends_on:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    root = cache_root()
    folder = root / digest.hexdigest()[:16]
    if folder.is_dir():
        return folder

    root.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            print(f"Preparing {Path(model).name}; this happens once.", file=sys.stderr)
            scratch = folder.with_suffix(".new")
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            command = [sys.executable, "-P", "-m", converter, model, str(scratch), str(int8)]
            if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=2, check=False).returncode:
                cause = (scratch / _FAULT).read_text("utf-8") if (scratch / _FAULT).exists() else ""
                raise UserError(cause or f"could not prepare the model {model}")
            scratch.rename(folder)
    return folder


def run_converter(convert: Callable[[str, Path, bool], None]) -> None:
    """The child's side of `converted`."""
    try:
        convert(sys.argv[1], Path(sys.argv[2]), sys.argv[3] == "True")
    except UserError as error:
        Path(sys.argv[2], _FAULT).write_text(str(error), encoding="utf-8")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
