"""Reads recognisers' own results. Each format is a pure adapter: frames in, messages out."""

from decalage.formats.assemblyai import AssemblyAi
from decalage.formats.aws import Aws
from decalage.formats.azure import Azure
from decalage.formats.base import Adapter
from decalage.formats.deepgram import Deepgram
from decalage.formats.elitr import Elitr
from decalage.formats.google import Google
from decalage.formats.sherpa import Sherpa
from decalage.formats.vosk import Vosk
from decalage.formats.webspeech import WebSpeech
from decalage.formats.whisper import WhisperStreaming

__all__ = ["FORMATS", "Adapter", "adapter"]

_ADAPTERS: dict[str, type[Adapter]] = {
    kind.name: kind
    for kind in (
        Vosk,
        Deepgram,
        Aws,
        AssemblyAi,
        Google,
        Azure,
        WebSpeech,
        WhisperStreaming,
        Elitr,
        Sherpa,
    )
}
FORMATS = tuple(_ADAPTERS)


def adapter(name: str) -> Adapter:
    """A fresh adapter, for one stream."""
    kind = _ADAPTERS.get(name.lower().replace("_", "-"))
    if kind is None:
        raise ValueError(f"unknown format {name[:40]!r}; supported: {', '.join(FORMATS)}")
    return kind()
