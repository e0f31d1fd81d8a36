"""Puts the ingest service together and serves it."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from redis import RedisError

from decalage.bus.changes import Changes
from decalage.bus.connection import RedisClock, connect
from decalage.bus.sessions import Sessions
from decalage.ingest import routes, sockets
from decalage.ingest.access import Access, error_response
from decalage.ingest.backend import Backend
from decalage.protocol import limits
from decalage.protocol.codes import Code, RefusalError


def create_app(redis_url: str, token: str | None) -> FastAPI:
    clock = RedisClock(connect(redis_url))

    async def keep_time() -> None:
        while True:
            await asyncio.sleep(RedisClock.RESYNC_S)
            with suppress(RedisError):
                await asyncio.to_thread(clock.synchronise)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        sessions = Sessions(redis_url)
        changes = Changes(sessions)
        app.state.backend = Backend(sessions, changes, clock)
        tasks = [asyncio.create_task(changes.run()), asyncio.create_task(keep_time())]
        yield
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await sessions.redis.aclose()

    # The interactive pages would load their scripts from another site.
    app = FastAPI(
        title="Decalage",
        version=version("decalage"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
    )
    app.include_router(routes.router)
    app.include_router(sockets.router)
    app.add_middleware(Access, token=token)
    for kind in (RefusalError, RequestValidationError, RedisError):
        app.add_exception_handler(kind, _answer_error)
    return app


async def _answer_error(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        faults = "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        error = RefusalError(Code.INVALID_REQUEST, faults)
    elif not isinstance(error, RefusalError):
        error = RefusalError(Code.UNAVAILABLE, "Redis cannot be reached")
    return error_response(error)


def serve(listener: socket.socket, redis_url: str, token: str | None) -> None:
    config = uvicorn.Config(
        create_app(redis_url, token),
        # At the next level, uvicorn logs each address, and an address may hold a token.
        log_level="warning",
        proxy_headers=False,
        ws_max_size=limits.MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        # A speaker that never reads never answers a ping, and must not be dropped for it.
        ws_ping_timeout=None,
        timeout_graceful_shutdown=2,
    )
    uvicorn.Server(config).run([listener])
