"""The commands that run services."""

import signal
import socket
import sys
import threading
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_data_path
from typer import Option

from decalage.cli import options
from decalage.segmenter.method import Method


def serve(
    host: options.Host = "127.0.0.1",
    port: options.Port = 8000,
    data_dir: Annotated[
        Path, Option(envvar="DECALAGE_DATA_DIR", help="Where the embedded Redis keeps sessions")
    ] = user_data_path("decalage"),  # noqa: B008
    redis: Annotated[
        str | None, Option(envvar="DECALAGE_REDIS", help="Use this Redis, not the embedded one")
    ] = None,
    token: options.Token = None,
    public_url: options.PublicUrl = None,
    model: options.Model = options.DEFAULT_MODEL,
    method: options.PunctuationMethod = Method.STREAMING,
    punctuator: options.Punctuators = None,
    threads: options.Threads = options.WORKER_THREADS,
) -> None:
    """Run ingest, the segmenter and the translator as supervised processes."""
    from decalage.cli.supervisor import pipeline
    from decalage.ingest.access import require_token_if_public

    require_token_if_public(host, public_url, token)
    flags = {
        "segmenter": [f"--threads={threads}", f"--method={method}"]
        + [f"--punctuator={setting}" for setting in punctuator or ()],
        "translator": [f"--threads={threads}", f"--model={model}"],
    }
    with pipeline(host, port, data_dir, redis, token, flags) as running:
        print(f"Decalage is ready at {public_url or running.url}", file=sys.stderr)
        running.supervise()


def ingest(
    redis: options.Redis,
    host: options.Host = "127.0.0.1",
    port: options.Port = 8000,
    token: options.Token = None,
    public_url: options.PublicUrl = None,
    listener: Annotated[int | None, Option(hidden=True)] = None,
) -> None:
    """Run the WebSocket and HTTP edge."""
    from decalage.cli.supervisor import listen
    from decalage.ingest.access import require_token_if_public
    from decalage.ingest.app import serve

    require_token_if_public(host, public_url, token)
    serve(listen(host, port) if listener is None else socket.socket(fileno=listener), redis, token)


def segmenter(
    redis: options.Redis,
    method: options.PunctuationMethod = Method.STREAMING,
    punctuator: options.Punctuators = None,
    threads: options.Threads = options.WORKER_THREADS,
) -> None:
    """Run a worker that punctuates."""
    from decalage.bus.connection import connect
    from decalage.bus.worker import Worker
    from decalage.segmenter.core import Segmenter

    connection = connect(redis)
    catalogue = options.catalogue(method, punctuator, threads)
    catalogue.load("en")
    Worker(connection, Segmenter(catalogue.request)).run(_stop_on_signal())


def translator(
    redis: options.Redis,
    model: options.Model = options.DEFAULT_MODEL,
    threads: options.Threads = options.WORKER_THREADS,
) -> None:
    """Run a worker that translates."""
    from decalage.bus.connection import connect
    from decalage.bus.worker import Worker, announce_pairs
    from decalage.translator.core import Translator
    from decalage.translator.engine import Engine

    connection = connect(redis)
    engine = Engine.load(model, threads)
    announce_pairs(connection, engine.pairs)
    Worker(connection, Translator(engine)).run(_stop_on_signal())


def _stop_on_signal() -> threading.Event:
    """Let a worker finish its batch and hand back its partitions."""
    stop = threading.Event()

    def request_stop(*_: Any) -> None:
        stop.set()

    signal.signal(signal.SIGINT, request_stop)
    signal.signal(signal.SIGTERM, request_stop)
    return stop
