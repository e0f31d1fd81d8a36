"""Takes a speaker's frames: checks each, stores it, and answers."""

from pydantic import ValidationError
from starlette.types import Message as Frame

from decalage.bus.sessions import Connection
from decalage.ingest.backend import Backend
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.events import Ack, Error
from decalage.protocol.languages import language_of, targets_of
from decalage.protocol.messages import (
    CLIENT_MESSAGE,
    ClientMessage,
    Configure,
    Message,
    explain,
)
from decalage.protocol.stages import Open, Update


class Speaker:
    def __init__(self, backend: Backend, connection: Connection, source: str) -> None:
        self._backend = backend
        self._connection = connection
        self._source = source

    async def open(self, tags: list[str]) -> tuple[list[str], int | None]:
        """Take over the session. Return its targets and the stream's last `seq`."""
        targets = await self._targets(tags)
        message = Open(stream=self._connection.stream, source=self._source, targets=targets)
        return targets, await self._store(message, self._backend.clock())

    async def take(self, frame: Frame) -> Ack | Error | None:
        """Handle one frame. Raises only if the connection must end."""
        arrived = self._backend.clock()
        text = frame.get("text")
        if text is None:
            fault = "binary frames are not supported; send each message as one JSON text frame"
            return Error(code=Code.INVALID_MESSAGE, message=fault)
        try:
            message = CLIENT_MESSAGE.validate_json(text)
        except ValidationError as error:
            return Error(code=Code.INVALID_MESSAGE, message=explain(error), seq=_seq_of(text))
        try:
            if isinstance(message, Configure):
                message = await self._checked(message)
            last = await self._store(message, arrived)
        except RefusalError as refusal:
            if refusal.code == Code.REPLACED:
                raise
            return Error(code=refusal.code, message=str(refusal), seq=message.seq)
        return None if message.seq is None or last is None else Ack(seq=last)

    async def _store(self, message: ClientMessage | Open, arrived: float) -> int | None:
        update = Update(arrived=arrived, forwarded=self._backend.clock(), message=message)
        return await self._backend.sessions.store(self._connection, update)

    async def _targets(self, tags: list[str]) -> list[str]:
        return targets_of(self._source, tags, await self._backend.pairs()) if tags else []

    async def _checked(self, message: Configure) -> Configure:
        if message.glossary or language_of(message.source or self._source) != self._source:
            raise RefusalError(
                Code.UNSUPPORTED,
                "configure can change targets; a glossary or another source is not supported",
            )
        targets = None if message.targets is None else await self._targets(message.targets)
        return Configure(seq=message.seq, targets=targets)


def _seq_of(text: str) -> int | None:
    """The `seq` of a message that is otherwise invalid."""
    try:
        return Message.model_validate_json(text).seq
    except ValidationError:
        return None
