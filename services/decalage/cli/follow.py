"""The `follow` command."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from decalage.cli import speaking
from decalage.errors import UserError
from decalage.loopback import DEFAULT_URL
from decalage.protocol.languages import language_of

if TYPE_CHECKING:
    from decalage.client import Viewer
    from decalage.subtitles.rolling import Rolling


def follow(
    file: Annotated[Path, Argument(help="The text file to keep up to date")],
    language: Annotated[str, Option("--language", "--to", help="The captions' language")],
    session: speaking.Session = None,
    room: speaking.Room = None,
    lines: Annotated[int, Option(min=1, max=100, help="How many the file holds")] = 2,
    width: Annotated[
        int | None, Option(min=10, help="A line's characters; a Han character counts as two")
    ] = None,
    drafts: Annotated[bool, Option(help="Show sentences before they are final")] = True,
    clear_after: Annotated[
        float, Option(min=0, help="Seconds of silence that empty the file; 0 for never")
    ] = 10,
    url: speaking.Url = DEFAULT_URL,
    token: speaking.Token = None,
) -> None:
    """Keep the latest captions of a session or a room in a text file, for OBS or vMix."""
    from decalage.client import Viewer
    from decalage.subtitles.breaks import line_columns
    from decalage.subtitles.rolling import Rolling

    if bool(session) == bool(room):
        raise UserError("give either --session or --room")
    if file.exists() and not file.is_file():
        raise UserError(f"{file} is not an ordinary file")
    language = language_of(language)
    rolling = Rolling(lines, width or line_columns(language), drafts=drafts)
    # Nobody watches this command during an event, so it waits for as long as the server is away.
    viewer = Viewer(
        session, room=room, languages=[language], url=url, token=token, reconnect_s=float("inf")
    )
    asyncio.run(_keep(file.resolve(), viewer, rolling, clear_after))


async def _keep(file: Path, viewer: "Viewer", rolling: "Rolling", clear_after_s: float) -> None:
    loop = asyncio.get_running_loop()
    written, fading = "", None

    def show(*, faded: bool = False) -> None:
        nonlocal written
        if faded:
            rolling.fade()
        if (text := rolling.text()) != written:
            _replace(file, written := text)

    async with viewer:
        _replace(file, "")
        async for event in viewer.events():
            rolling.take(event)
            show()
            if fading:
                fading.cancel()
            if clear_after_s:
                fading = loop.call_later(clear_after_s, lambda: show(faded=True))


def _replace(file: Path, text: str) -> None:
    """A reader finds the old text or the new, and never half of one."""
    scratch = file.with_name(f".{file.name}.new")
    try:
        scratch.write_text(text, encoding="utf-8")
        scratch.replace(file)
    except OSError as error:
        raise UserError(f"cannot write {file}: {error.strerror}") from error
