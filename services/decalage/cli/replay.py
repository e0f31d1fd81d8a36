"""The `replay` command."""

import asyncio
from typing import Annotated

from typer import Option

from decalage.cli import options, speaking
from decalage.errors import UserError
from decalage.loopback import DEFAULT_URL


def replay(
    file: options.File,
    to: speaking.Targets = None,
    source: options.Source = "en",
    kind: Annotated[
        str | None,
        Option("--format", help="A recogniser's name, or text; by default the file shows it"),
    ] = None,
    speed: options.Speed = 1.0,
    glossary: speaking.GlossaryFile = None,
    steadiness: speaking.Steadiness = None,
    session: speaking.Session = None,
    room: speaking.Room = None,
    url: speaking.Url = DEFAULT_URL,
    token: speaking.Token = None,
) -> None:
    """Stream a replay file, a recogniser's log or text to a server, and print the captions."""
    from decalage.cli.playing import paced, speak
    from decalage.client import Speaker
    from decalage.formats.logs import read_log
    from decalage.glossaries import read_glossary

    terms = read_glossary(glossary) if glossary else None
    recording = read_log(file, kind)
    if not recording:
        raise UserError(f"{file} is empty")
    speaker = Speaker(
        speaking.session_for("replay", session, room),
        room=room,
        source=source,
        targets=to or (),
        steadiness=steadiness,
        url=url,
        token=token,
    )
    asyncio.run(speak(speaker, paced(recording, speed), terms, note=f"{len(recording)} hypotheses"))
