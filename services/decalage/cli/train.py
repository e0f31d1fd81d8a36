"""The `train` commands."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from decalage.cli import options
from decalage.errors import UserError
from decalage.training.corpus import Source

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
    device: Literal["cpu", "cuda"] = "cpu",
    threads: options.Threads = options.ALL_CORES,
) -> None:
    """Train a neural punctuator. Run the same command again to resume it."""
    import torch

    from decalage.segmenter.folder import Manifest
    from decalage.training.punctuator import Recipe, train

    torch.set_num_threads(threads)
    recipe = Recipe(
        Manifest.read(start_from).base if start_from else base,
        steps,
        batch_tokens,
        learning_rate=learning_rate,
        seed=seed,
        start_from=start_from,
    )
    train(_sources(texts), out, recipe, device)


@app.command()
def ngram(texts: Annotated[list[str], Argument(metavar="TEXT...")], out: Out) -> None:
    """Train a model for the ngram method. Needs KenLM's programs."""
    from decalage.training.ngram import train

    train([file for source in _sources(texts) for file in source.files], out)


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
