"""The commands that work on a file, through the same code as the services."""

from typing import Annotated

from typer import Option

from decalage.cli import options
from decalage.errors import UserError
from decalage.files import read_lines
from decalage.protocol.languages import language_of, targets_of
from decalage.segmenter.method import Method

# Lines are sorted into batches, and printed, this many at a time.
CHUNK_LINES = 1024


def punctuate(
    file: options.File,
    source: options.Source = "en",
    method: options.PunctuationMethod = Method.STREAMING,
    punctuator: options.Punctuators = None,
    threads: options.Threads = options.ALL_CORES,
) -> None:
    """Plain words in, one punctuated sentence a line out."""
    from decalage.segmenter import local

    text = "\n".join(read_lines(file))
    catalogue = options.catalogue(method, punctuator, threads)
    for sentence in local.punctuate(text, language_of(source), catalogue.load):
        print(sentence)


def translate(
    file: options.File,
    to: Annotated[str, Option(help="The target language")],
    source: options.Source = "en",
    passes: Annotated[int, Option(min=1, max=2)] = 1,
    model: options.Model = options.DEFAULT_MODEL,
    threads: options.Threads = options.ALL_CORES,
) -> None:
    """One sentence a line in, one a line out. Blank lines are kept."""
    from tqdm import tqdm

    from decalage.translator.engine import Engine

    if passes == 2:
        raise UserError("this model has no second pass; supported: --passes 1")
    lines = [line.strip() for line in read_lines(file)]
    language = language_of(source)
    engine = Engine.load(model, threads)
    targets = targets_of(language, [to], engine.pairs)
    starts = range(0, len(lines), CHUNK_LINES)
    for start in tqdm(starts, unit_scale=CHUNK_LINES, unit=" lines", disable=None, delay=2):
        chunk = lines[start : start + CHUNK_LINES]
        for line in engine.translate_lines(chunk, language, targets[0]) if targets else chunk:
            print(line)
