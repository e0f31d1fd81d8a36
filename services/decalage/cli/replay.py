"""The `replay` command."""

import asyncio
import sys
import uuid
from typing import Annotated

from typer import Option

from decalage.cli import options
from decalage.errors import UserError
from decalage.loopback import DEFAULT_URL


def replay(
    file: options.File,
    to: Annotated[list[str] | None, Option(help="A target language; may be repeated")] = None,
    source: options.Source = "en",
    speed: options.Speed = 1.0,
    session: Annotated[str | None, Option(help="The session's id; a new one by default")] = None,
    url: Annotated[str, Option(envvar="DECALAGE_URL")] = DEFAULT_URL,
    token: options.Token = None,
) -> None:
    """Stream a replay file or plain text to a server, and print the final captions."""
    from decalage.cli.playing import play
    from decalage.client import Speaker
    from decalage.ingest.recording import read_recording

    recording = read_recording(file)
    if not recording:
        raise UserError(f"{file} is empty")
    session = session or f"replay-{uuid.uuid4().hex[:8]}"
    print(f"Session {session}: {len(recording)} hypotheses", file=sys.stderr)
    speaker = Speaker(session, source=source, targets=to or (), url=url, token=token)
    asyncio.run(play(speaker, recording, speed))
