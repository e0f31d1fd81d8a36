"""Options that several commands share. Each is also a DECALAGE_* variable."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from decalage.errors import UserError
from decalage.models.devices import runtime_for
from decalage.protocol.languages import language_of, targets_of
from decalage.segmenter.method import Method

if TYPE_CHECKING:
    from decalage.segmenter.catalogue import Catalogue
    from decalage.translator.router import Router

ALL_CORES = os.cpu_count() or 1
# One for each worker on a small machine; past four, a sentence is too small to share out.
WORKER_THREADS = max(1, min(4, ALL_CORES // 2))

File = Annotated[str, Argument(help="A UTF-8 file, or - for standard input")]
Source = Annotated[str, Option("--from", envvar="DECALAGE_FROM", help="The language spoken")]
Host = Annotated[str, Option(envvar="DECALAGE_HOST", help="Any but loopback needs a token")]
Port = Annotated[int, Option(envvar="DECALAGE_PORT", min=0, max=65535, help="0 takes a free one")]
Token = Annotated[str | None, Option(envvar="DECALAGE_TOKEN", help="The operator's token")]
PublicUrl = Annotated[
    str | None,
    Option(envvar="DECALAGE_PUBLIC_URL", help="Its address behind a proxy; needs a token"),
]
Redis = Annotated[str, Option(envvar="DECALAGE_REDIS", help="Such as redis://localhost:6379")]
Threads = Annotated[int, Option(envvar="DECALAGE_THREADS", min=1, help="For each model")]
Models = Annotated[
    list[str] | None,
    Option(
        "--model",
        envvar="DECALAGE_MODEL",
        help="A translation model in place of the shipped one: a hub name or a folder; "
        "may be repeated",
    ),
]
LanguagePairs = Annotated[
    list[str] | None,
    Option(
        "--pair",
        envvar="DECALAGE_PAIR",
        metavar="FROM-TO",
        help="Also load OPUS-MT for a pair such as zh-en; may be repeated",
    ),
]
Passes = Annotated[
    int, Option(envvar="DECALAGE_PASSES", min=1, max=2, help="1 leaves out the second pass")
]
Device = Annotated[
    Literal["auto", "cpu", "cuda"],
    Option(envvar="DECALAGE_DEVICE", help="auto takes a GPU if one is usable"),
]
PunctuationMethod = Annotated[Method, Option(envvar="DECALAGE_METHOD", help="How to punctuate")]
Punctuators = Annotated[
    list[str] | None,
    Option(
        "--punctuator",
        envvar="DECALAGE_PUNCTUATOR",
        metavar="LANGUAGE=FOLDER",
        help="Use a punctuator that you trained; may be repeated",
    ),
]
Beam = Annotated[
    int | None,
    Option(
        envvar="DECALAGE_BEAM", min=1, max=32, help="Of the second pass; 1 is greedy, and fastest"
    ),
]
Speed = Annotated[float, Option(min=0, help="1 is real time; 0 is as fast as it will go")]


def translators(
    models: list[str] | None,
    pairs: list[str] | None,
    threads: int,
    device: str,
    *,
    only_pairs: bool = False,
    beam: int | None = None,
) -> "Router":
    from decalage.translator.choosing import open_router
    from decalage.translator.loading import open_engine

    runtime, languages = runtime_for(device), []
    for pair in pairs or ():
        tags = pair.split("-")
        if len(tags) != 2 or language_of(tags[0]) == language_of(tags[1]):
            raise UserError(f"--pair takes two languages, such as zh-en; got {pair}")
        languages.append((language_of(tags[0]), language_of(tags[1])))
    router = open_router(
        models or [],
        languages,
        lambda model: open_engine(model, threads, runtime),
        only_pairs=only_pairs,
    )
    for engine in router.engines.values():
        engine.search = engine.search._replace(width=beam or engine.search.width)
    return router


def translator_for(
    languages: tuple[str, str],
    models: list[str] | None,
    threads: int,
    device: str,
    beam: int | None,
) -> "Router":
    """What a file command needs: the models that were named, or else those for its one pair."""
    pairs = [] if models else ["-".join(languages)]
    router = translators(models, pairs, threads, device, only_pairs=True, beam=beam)
    targets_of(languages[0], languages[1:], router.pairs)
    return router


def catalogue(
    method: Method, punctuators: list[str] | None, threads: int, device: str = "cpu"
) -> "Catalogue":
    from decalage.segmenter.catalogue import Catalogue

    folders = {}
    for setting in punctuators or ():
        language, _, folder = setting.partition("=")
        if not folder:
            raise UserError(f"--punctuator takes LANGUAGE=FOLDER, such as en={setting}")
        folders[language_of(language)] = Path(folder)
    return Catalogue(method, folders, threads, runtime_for(device))
