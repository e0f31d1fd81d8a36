"""The commands that work on a file, through the same code as the services."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from decalage.cli import options
from decalage.files import read_lines
from decalage.protocol.glossary import Finder
from decalage.protocol.languages import language_of
from decalage.segmenter.method import Method


def punctuate(
    file: options.File,
    source: options.Source = "en",
    method: options.PunctuationMethod = Method.STREAMING,
    punctuator: options.Punctuators = None,
    threads: options.Threads = options.ALL_CORES,
    device: options.Device = "auto",
) -> None:
    """Plain words in, one punctuated sentence a line out."""
    from decalage.segmenter import local

    text = "\n".join(read_lines(file))
    catalogue = options.catalogue(method, punctuator, threads, device)
    for sentence in local.punctuate(text, language_of(source), catalogue.load):
        print(sentence)


def translate(
    file: options.File,
    to: Annotated[str, Option(help="The target language")],
    source: options.Source = "en",
    passes: options.Passes = 2,
    beam: options.Beam = None,
    glossary: Annotated[Path | None, Option(help="Fixed terms, in CSV, TSV or JSON")] = None,
    model: options.Models = None,
    threads: options.Threads = options.ALL_CORES,
    device: options.Device = "auto",
) -> None:
    """Translate sentences, paragraphs, SRT or WebVTT, line for line. Blank lines part documents."""
    from decalage.documents import translate_file
    from decalage.glossaries import read_glossary
    from decalage.translator.documents import translate_lines

    lines, languages = read_lines(file), (language_of(source), language_of(to))
    finder = Finder(read_glossary(glossary) if glossary else [])
    if languages[0] != languages[1]:
        router = options.translator_for(languages, model, threads, device, beam)
        lines = translate_file(
            lines,
            *languages,
            lambda texts: translate_lines(router, texts, languages, passes, finder),
        )
    sys.stdout.writelines(f"{line}\n" for line in lines)
