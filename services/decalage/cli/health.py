"""The `health` command, which containers run as their health check."""

import asyncio
import socket
from typing import Annotated, Literal

from typer import Argument, Option

from decalage.cli import options
from decalage.errors import UserError

TIMEOUT_S = 5


def health(
    service: Annotated[Literal["ingest", "segmenter", "translator"], Argument()],
    port: options.Port = 8000,
    redis: Annotated[str | None, Option(envvar="DECALAGE_REDIS", help="A worker's Redis")] = None,
) -> None:
    """Succeed if ingest answers on this host, or if a worker on this host has joined its stage."""
    if service == "ingest":
        _check_ingest(port)
    elif redis is None:
        raise UserError(f"checking a {service} needs --redis")
    elif socket.gethostname() not in asyncio.run(_hosts(redis, service)):
        raise UserError(f"no {service} is at work on this host")


def _check_ingest(port: int) -> None:
    from urllib.request import ProxyHandler, build_opener

    try:
        direct = build_opener(ProxyHandler({}))
        direct.open(f"http://127.0.0.1:{port}/healthz", timeout=TIMEOUT_S).close()
    except OSError as error:
        raise UserError(f"ingest is not answering on port {port}: {error}") from error


async def _hosts(url: str, stage: str) -> list[str]:
    from decalage.bus.connection import RedisClock, connect, connect_async
    from decalage.bus.fleet import Fleet

    with connect(url) as redis:
        async with connect_async(url) as client:
            workers = await Fleet(client, RedisClock(redis)).workers()
    # A worker's name is its host, its process and a random part.
    return [worker.name.rsplit("-", 2)[0] for worker in workers[stage]]
