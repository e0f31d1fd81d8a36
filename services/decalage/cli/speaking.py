"""Options of the commands that are a server's clients."""

import uuid
from typing import Annotated

from typer import Option

from decalage.protocol.messages import FINALS_ONLY

Targets = Annotated[list[str] | None, Option("--to", help="A target language; may be repeated")]
Session = Annotated[str | None, Option(help="The session's id")]
Room = Annotated[str | None, Option(help="A room, whose one link follows each of its talks")]
Url = Annotated[str, Option(envvar="DECALAGE_URL", help="The server")]
Token = Annotated[
    str | None,
    Option(envvar="DECALAGE_TOKEN", help="The operator's token, or one for this session or room"),
]
Steadiness = Annotated[
    int | None,
    Option(
        min=0,
        max=FINALS_ONLY,
        help=f"0 shows every draft at once; higher is later and stiller; {FINALS_ONLY} shows none",
    ),
]
GlossaryFile = Annotated[
    str | None,
    Option(
        "--glossary",
        metavar="FILE",
        help="Fixed terms: CSV or TSV with a header of source and language tags, or JSON",
    ),
]


def session_for(command: str, session: str | None, room: str | None) -> str | None:
    """The session that was named, or else the room's own, or else a new one."""
    return session or (None if room else f"{command}-{uuid.uuid4().hex[:8]}")
