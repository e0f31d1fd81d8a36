"""The `train` commands."""

from pathlib import Path
from typing import Annotated, Literal, NoReturn

from typer import Argument, Option, Typer

from decalage.cli import options
from decalage.errors import UserError
from decalage.models.devices import has_cuda, runtime_for
from decalage.protocol.languages import language_of, targets_of
from decalage.training.corpus import Source
from decalage.translator.spec import Context

app = Typer(help="Train models on your own text.", no_args_is_help=True)

_PATTERNS = ("*.txt", "*.jsonl", "*.txt.xz", "*.jsonl.xz")
Texts = Annotated[
    list[str],
    Argument(
        metavar="TEXT[=SHARE]...",
        help="Files or folders of punctuated text, each perhaps with its share of the training",
    ),
]
Out = Annotated[Path, Option(help="The folder for the model")]
Targets = Annotated[list[str], Option(help="A target language; may be repeated")]
Base = Annotated[str, Option(help="A T5 or Marian model: a hub name or a folder")]
_T5 = "google-t5/t5-small"
_DOCUMENTS = 'JSON Lines, or folders of them: {"en": [sentences], "de": [sentences]}'
_CONTEXTS: dict[str, Context | None] = {
    "two-pass": "translation",
    "first-pass": None,
    "context-encoder": "source",
    "no-context": "none",
}


@app.command()
def punctuator(
    texts: Texts,
    out: Out,
    base: Annotated[str, Option(help="A RoBERTa model: a hub name or a folder")] = (
        "FacebookAI/roberta-base"
    ),
    steps: Annotated[int, Option(min=1)] = 4500,
    batch_tokens: Annotated[int, Option(min=1)] = 1024,
    learning_rate: Annotated[float, Option(min=0)] = 8e-4,
    seed: int = 0,
    start_from: Annotated[Path | None, Option(help="A punctuator to train further")] = None,
    device: options.Device = "auto",
    threads: options.Threads = options.ALL_CORES,
) -> None:
    """Train a neural punctuator. Run the same command again to resume it."""
    from decalage.segmenter.folder import Manifest
    from decalage.training.punctuator import Recipe, train

    recipe = Recipe(
        Manifest.read(start_from).base if start_from else base,
        steps,
        batch_tokens,
        learning_rate=learning_rate,
        seed=seed,
        start_from=start_from,
    )
    train(_sources(texts), out, recipe, _torch_device(device, threads))


@app.command()
def ngram(texts: Annotated[list[str], Argument(metavar="TEXT...")], out: Out) -> None:
    """Train a model for the ngram method. Needs KenLM's programs."""
    from decalage.training.ngram import train

    train([file for source in _sources(texts) for file in source.files], out)


@app.command()
def pairs(
    texts: Texts,
    to: Annotated[str, Option(help="The target language")],
    out: Annotated[Path, Option(help="The JSON Lines file to write, or to go on with")],
    source: options.Source = "en",
    model: Annotated[str, Option(help="The slower model")] = "google-t5/t5-base",
    passages: Annotated[int, Option(min=1, help="Of up to 17 sentences each")] = 10_000,
    beam: Annotated[int, Option(min=1, help="1 is greedy, and many times faster")] = 4,
    device: options.Device = "auto",
    threads: options.Threads = options.ALL_CORES,
) -> None:
    """Translate text with a beam rescored in context, for `train translator` to learn from."""
    from decalage.training.distilling import distil
    from decalage.translator.loading import open_engine

    sources, language = _sources(texts), language_of(source)
    engine = open_engine(model, threads, runtime_for(device), is_live=False)
    engine.search = engine.search._replace(width=beam)
    (target,) = targets_of(language, [to], engine.pairs) or _same_language()
    distil(sources, engine, (language, target), passages, out)


def _same_language() -> NoReturn:
    raise UserError("--to names the language that the text is in")


@app.command()
def teacher(
    documents: Annotated[list[str], Argument(metavar="DOCUMENTS...", help=_DOCUMENTS)],
    to: Targets,
    out: Out,
    base: Base = _T5,
    steps: Annotated[int, Option(min=1)] = 1000,
    device: options.Device = "auto",
    threads: options.Threads = options.ALL_CORES,
) -> None:
    """Train a reward teacher on the target side. Run the same command again to resume it."""
    from decalage.training.teacher import train

    files = [file for source in _sources(documents) for file in source.files]
    train(files, list(map(language_of, to)), base, out, steps, _torch_device(device, threads))


@app.command()
def translator(
    documents: Annotated[list[str], Argument(metavar="DOCUMENTS[=SHARE]...", help=_DOCUMENTS)],
    to: Targets,
    out: Out,
    source: options.Source = "en",
    base: Base = _T5,
    system: Annotated[
        Literal["two-pass", "first-pass", "context-encoder", "no-context"],
        Option(help="The last three are for comparison"),
    ] = "two-pass",
    own_context: Annotated[
        bool, Option(help="Give the second pass the first pass, not the references; slower")
    ] = False,
    teacher: Annotated[Path | None, Option(help="Reward order, by this reward teacher")] = None,
    bleu_reward: Annotated[bool, Option(help="Reward document BLEU")] = False,
    pronouns: Annotated[
        float, Option(min=0, max=0.9, help="The share of made-up lessons in pronouns")
    ] = 0.1,
    second_share: Annotated[
        float, Option(min=0, max=1, help="How much of its training the second pass serves with")
    ] = 1.0,
    steps: Annotated[int, Option(min=1)] = 2000,
    batch_tokens: Annotated[int, Option(min=1)] = 1024,
    learning_rate: Annotated[float, Option(min=0)] = 1e-3,
    seed: int = 0,
    start_from: Annotated[Path | None, Option(help="A translator to train further")] = None,
    device: options.Device = "auto",
    threads: options.Threads = options.ALL_CORES,
) -> None:
    """Train both passes of a translator. Run the same command again to resume it."""
    from decalage.training.translator import Recipe, train
    from decalage.translator.folder import Manifest

    recipe = Recipe(
        Manifest.read(start_from).base if start_from else base,
        language_of(source),
        tuple(dict.fromkeys(map(language_of, to))),
        steps,
        _CONTEXTS[system],
        own_context,
        teacher,
        bleu_reward,
        pronouns,
        batch_tokens,
        learning_rate,
        seed,
        start_from,
    )
    train(_sources(documents), out, recipe, _torch_device(device, threads))
    Manifest.read(out).model_copy(update={"second_share": second_share}).write(out)


def _torch_device(device: str, threads: int) -> str:
    import torch

    torch.set_num_threads(threads)
    return "cuda" if has_cuda(device) else "cpu"


def _sources(texts: list[str]) -> list[Source]:
    sources = []
    for text in texts:
        name, _, share = (text, "", "") if Path(text).exists() else text.partition("=")
        path = Path(name)
        files = [path] if path.is_file() else sorted(f for p in _PATTERNS for f in path.rglob(p))
        if not files:
            raise UserError(f"{name} is not a file, or a folder that holds {', '.join(_PATTERNS)}")
        if share and not (share.replace(".", "", 1).isdecimal() and float(share)):
            raise UserError(f"the share in {text} is not a positive number")
        sources.append(Source(tuple(files), float(share) if share else None))
    if len({source.share is None for source in sources}) > 1:
        raise UserError("give every text a share, or none")
    return sources
