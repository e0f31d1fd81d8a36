"""The commands that run the edge, alone or with the workers."""

import socket
import sys
from pathlib import Path
from typing import Annotated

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
    model: options.Models = None,
    pair: options.LanguagePairs = None,
    passes: options.Passes = 2,
    method: options.PunctuationMethod = Method.STREAMING,
    punctuator: options.Punctuators = None,
    threads: options.Threads = options.WORKER_THREADS,
    device: options.Device = "auto",
) -> None:
    """Run ingest, the segmenter and the translator as supervised processes."""
    from decalage.cli.supervisor import pipeline
    from decalage.ingest.access import require_token_if_public

    require_token_if_public(host, public_url, token)
    shared = [f"--threads={threads}", f"--device={device}"]
    flags = {
        "segmenter": [*shared, f"--method={method}"]
        + [f"--punctuator={setting}" for setting in punctuator or ()],
        "translator": [*shared, f"--passes={passes}"]
        + [f"--model={name}" for name in model or ()]
        + [f"--pair={languages}" for languages in pair or ()],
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
