"""Which models serve the language pairs that were asked for."""

from collections.abc import Callable, Sequence
from pathlib import Path

from decalage.errors import UserError
from decalage.models.hub import fetch
from decalage.translator.engine import Engine
from decalage.translator.folder import Manifest
from decalage.translator.router import PIVOT, Router

SHIPPED = Path(__file__).parent.parent / "assets" / "translator-en"
_OPUS_NAMES = ("Helsinki-NLP/opus-mt-{}-{}", "Helsinki-NLP/opus-mt-tc-big-{}-{}")


def open_router(
    models: Sequence[str],
    pairs: Sequence[tuple[str, str]],
    open_engine: Callable[[str], Engine],
    *,
    only_pairs: bool = False,
) -> Router:
    """Open `models`, or else the shipped one, and OPUS-MT for those of `pairs` that they lack.

    With `only_pairs`, the shipped model stays shut unless a pair needs it.
    """
    engines = list(map(open_engine, models if models or only_pairs else [str(SHIPPED)]))
    manifest = Manifest.find(SHIPPED)
    shipped = manifest.pairs if manifest and not engines else {}

    def add(source: str, target: str) -> bool:
        if any(target in engine.pairs.get(source, ()) for engine in engines):
            return True
        name = str(SHIPPED) if target in shipped.get(source, ()) else _opus(source, target)
        if name:
            engines.append(open_engine(name))
        return bool(name)

    for source, target in pairs:
        can_pivot = PIVOT not in (source, target)
        if not (add(source, target) or (can_pivot and add(source, PIVOT) and add(PIVOT, target))):
            ready = Router(engines).pairs | shipped
            raise UserError(
                f"cannot translate {source} to {target}: the Hugging Face hub gave no "
                f"{_OPUS_NAMES[0].format(source, target)}"
                f"{', nor models through English' if can_pivot else ''}; supported without it: "
                + "; ".join(f"{key} to {', '.join(to)}" for key, to in ready.items())
            )
    return Router(engines)


def _opus(source: str, target: str) -> str | None:
    for name in (pattern.format(source, target) for pattern in _OPUS_NAMES):
        try:
            fetch(name, "config.json")
        except UserError:
            continue
        return name
    return None
