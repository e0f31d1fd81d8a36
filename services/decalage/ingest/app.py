"""Puts the ingest service together and serves it."""

import asyncio
import gc
import resource
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.security import HTTPBearer
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.cors import CORSMiddleware

from decalage.bus.connection import RedisClock, connect, connect_async
from decalage.ingest import managing, monitoring, pages, reading, sockets, texts
from decalage.ingest.access import Access
from decalage.ingest.backend import Backend
from decalage.ingest.policy import Policy
from decalage.ingest.refusals import EXPECTED, error_response
from decalage.ingest.upkeep import keep_up
from decalage.protocol import limits
from decalage.protocol.events import Error


def create_app(redis_url: str, policy: Policy) -> FastAPI:
    clock = RedisClock(connect(redis_url))

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        redis = connect_async(redis_url)
        backend = app.state.backend = Backend(redis, clock, policy)
        tasks = [
            asyncio.create_task(job) for job in (backend.changes.run(), keep_up(backend, clock))
        ]
        yield
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await redis.aclose()

    refusal = {"model": Error, "description": "A refusal; `code` and `message` say why"}
    app = FastAPI(
        title="Decalage",
        version=version("decalage"),
        description="A token is needed only if the server has one, and never for health checks.",
        lifespan=lifespan,
        responses={"4XX": refusal, "default": refusal},
        # The interactive pages would load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        # A redirect would name the host and scheme behind a proxy.
        redirect_slashes=False,
    )
    described = [Depends(HTTPBearer(auto_error=False))]  # for OpenAPI; `Access` does the checking
    for module in (reading, managing, texts, monitoring, pages):
        app.include_router(module.router, dependencies=described)
    app.include_router(sockets.router)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=limits.MAX_MESSAGE_BYTES)
    app.add_middleware(Access)
    if policy.token:  # no cookie is involved, so another site's page can do only what its token can
        app.add_middleware(
            CORSMiddleware, allow_origins=["*"], allow_methods=["*"], allow_headers=["*"]
        )
    for kind in EXPECTED:
        app.add_exception_handler(kind, _answer_error)
    return app


async def _answer_error(_: Request, error: Exception) -> Response:
    return error_response(error)


def serve(listener: socket.socket, redis_url: str, policy: Policy) -> None:
    # Each viewer is an open file, and the usual soft limit is 1,024.
    with suppress(ValueError):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    config = uvicorn.Config(
        create_app(redis_url, policy),
        # At the next level, uvicorn logs each address, and an address may hold a token.
        log_level="warning",
        proxy_headers=False,
        ws_max_size=limits.MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        # A speaker that never reads never answers a ping, and must not be dropped for it.
        ws_ping_timeout=None,
        timeout_graceful_shutdown=2,
    )
    gc.freeze()  # a full collection would otherwise walk every module, and hold up every socket
    uvicorn.Server(config).run([listener])
