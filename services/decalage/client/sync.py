"""The client without `await`: the asynchronous one, run on a thread of its own."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack
from functools import partial, wraps
from types import TracebackType
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from anyio.from_thread import start_blocking_portal

from decalage import client
from decalage.client import Captions, Edit, Sentence, ServerError, TimedWord
from decalage.client.link import Link
from decalage.protocol.events import Event, Ready

__all__ = ["Captions", "Edit", "Sentence", "ServerError", "Speaker", "TimedWord", "Viewer"]

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class _Blocking:
    _link: Link

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._portal = stack.enter_context(start_blocking_portal())
            stack.enter_context(self._portal.wrap_async_context_manager(self._link))
            self._stack = stack.pop_all()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._stack.__exit__(kind, error, traceback)

    @property
    def ready(self) -> Ready:
        return self._link.ready

    def events(self) -> Iterator[Event]:
        return self._each(self._link.events())

    def captions(self) -> Iterator[Captions]:
        return self._each(self._link.captions())

    def _each(self, items: AsyncIterator[Result]) -> Iterator[Result]:
        async def following() -> Result | None:
            return await anext(items, None)

        while (item := self._portal.call(following)) is not None:
            yield item


def _making(kind: Callable[Arguments, Link]) -> Callable[Concatenate[Any, Arguments], None]:
    def make(self: _Blocking, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        self._link = kind(*args, **kwargs)

    return make


def _waiting(
    method: Callable[Concatenate[Any, Arguments], Awaitable[int]],
) -> Callable[Concatenate[Any, Arguments], int]:
    @wraps(method)
    def call(self: _Blocking, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> int:
        return self._portal.call(partial(method, self._link, *args, **kwargs))

    return call


class Viewer(_Blocking):
    """`with Viewer("talk", languages=["de"]) as viewer`; it takes what `client.Viewer` does."""

    __init__ = _making(client.Viewer)


class Speaker(_Blocking):
    """`with Speaker("talk", targets=["de"]) as talk`; it takes what `client.Speaker` does."""

    __init__ = _making(client.Speaker)
    send = _waiting(client.Speaker.send)
    configure = _waiting(client.Speaker.configure)
    end = _waiting(client.Speaker.end)
