"""Takes a speaker's frames: checks each, stores it, and answers."""

from pydantic import ValidationError

from decalage.bus.intake import Connection
from decalage.formats import Adapter
from decalage.ingest import pacing
from decalage.ingest.backend import Backend
from decalage.ingest.feed import Feed
from decalage.ingest.opening import check_languages
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.events import Ack, Error
from decalage.protocol.messages import (
    CLIENT_MESSAGE,
    ClientMessage,
    Configure,
    Message,
    explain,
)
from decalage.protocol.stages import Update


class Speaker:
    def __init__(
        self, backend: Backend, connection: Connection, feed: Feed, adapter: Adapter | None
    ) -> None:
        self._backend = backend
        self._connection = connection
        self._feed = feed
        self._adapter = adapter
        self._throttle = pacing.Throttle(backend, connection.session)

    async def take(self, frame: pacing.Frame) -> None:
        """Handle one frame. Raises only if the connection must end."""
        await self._throttle.wait()
        arrived = self._backend.clock()
        try:
            messages = self._read(frame)
        except ValueError as error:
            fault = explain(error) if isinstance(error, ValidationError) else str(error)
            self._feed.reply(Error(code=Code.INVALID_MESSAGE, message=fault, seq=_seq_of(frame)))
            return
        async with self._feed.answering:
            for message in messages:
                if reply := await self._store(message, arrived):
                    self._feed.reply(reply)

    def _read(self, frame: pacing.Frame) -> list[ClientMessage]:
        if frame is None:
            raise ValueError(
                "binary frames are not supported; send each message as one JSON text frame"
            )
        return self._adapter.feed(frame) if self._adapter else [CLIENT_MESSAGE.validate_json(frame)]

    async def _store(self, message: ClientMessage, arrived: float) -> Ack | Error | None:
        try:
            checked = await self._checked(message) if isinstance(message, Configure) else message
            update = Update(arrived=arrived, forwarded=self._backend.clock(), message=checked)
            stored = await self._backend.intake.store(self._connection, update)
        except RefusalError as refusal:
            if refusal.code in (Code.REPLACED, Code.NOT_FOUND):
                raise
            return Error(code=refusal.code, message=str(refusal), seq=message.seq)
        self._throttle.note(stored)
        return None if message.seq is None or stored.seq is None else Ack(seq=stored.seq)

    async def _checked(self, message: Configure) -> Configure:
        """A new source goes with the targets, because not every pair is served."""
        if message.source is None and message.targets is None:
            return message
        settings = await self._backend.existing(self._connection.session)
        source = settings.source if message.source is None else self._backend.source(message.source)
        tags = settings.targets if message.targets is None else message.targets
        targets = await self._backend.targets(source, tags)
        check_languages(settings, [source, *targets])
        changed = None if source == settings.source else source
        return message.model_copy(update={"source": changed, "targets": targets})


def _seq_of(frame: pacing.Frame) -> int | None:
    """The `seq` of a message that is otherwise invalid."""
    try:
        return Message.model_validate_json(frame or "").seq
    except ValidationError:
        return None
