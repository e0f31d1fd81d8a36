"""The commands that run the edge, alone or with the workers."""

import socket
import sys
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from typer import Option

from decalage.cli import options
from decalage.ingest.policy import Policy
from decalage.protocol import limits
from decalage.protocol.languages import language_of
from decalage.segmenter.method import Method

Sources = Annotated[
    list[str] | None,
    Option(
        envvar="DECALAGE_ALLOW_SOURCE",
        metavar="LANGUAGE",
        help="Take only this spoken language, and so load no other's model; may be repeated",
    ),
]
MaxSessions = Annotated[
    int, Option(envvar="DECALAGE_MAX_SESSIONS", min=1, help="Sessions with a speaker connected")
]
MaxViewers = Annotated[int, Option(envvar="DECALAGE_MAX_VIEWERS", min=0, help="For each ingest")]
Abandon = Annotated[
    float,
    Option(
        envvar="DECALAGE_ABANDON_MINUTES", min=0, help="End a session with no speaker after this"
    ),
]
Retention = Annotated[
    float,
    Option(envvar="DECALAGE_RETENTION_DAYS", min=0, help="Keep a finished session; 0 is for ever"),
]
Fsync = Annotated[
    Literal["always", "everysec"],
    Option(envvar="DECALAGE_FSYNC", help="When the embedded Redis syncs its file to the disk"),
]


def serve(
    host: options.Host = "127.0.0.1",
    port: options.Port = 8000,
    data_dir: Annotated[
        Path, Option(envvar="DECALAGE_DATA_DIR", help="Where the embedded Redis keeps sessions")
    ] = user_data_path("decalage"),  # noqa: B008
    redis: Annotated[
        str | None, Option(envvar="DECALAGE_REDIS", help="Use this Redis, not the embedded one")
    ] = None,
    fsync: Fsync = "always",
    token: options.Token = None,
    public_url: options.PublicUrl = None,
    allow_source: Sources = None,
    max_sessions: MaxSessions = limits.MAX_SESSIONS,
    max_viewers: MaxViewers = limits.MAX_VIEWERS,
    abandon_minutes: Abandon = limits.ABANDON_MINUTES,
    retention_days: Retention = limits.RETENTION_DAYS,
    model: options.Models = None,
    pair: options.LanguagePairs = None,
    passes: options.Passes = 2,
    beam: options.Beam = None,
    method: options.PunctuationMethod = Method.STREAMING,
    punctuator: options.Punctuators = None,
    threads: options.Threads = options.WORKER_THREADS,
    device: options.Device = "auto",
) -> None:
    """Run ingest, the segmenter and the translator as supervised processes."""
    from decalage.cli.supervisor import pipeline

    sources = [language_of(tag) for tag in allow_source or ()]
    policy = Policy(
        token, public_url, sources, max_sessions, max_viewers, abandon_minutes, retention_days
    )
    policy.check(host)
    shared = [f"--threads={threads}", f"--device={device}"]
    flags = {
        "ingest": policy.flags(),
        "segmenter": [*shared, f"--method={method}"]
        + [f"--punctuator={setting}" for setting in punctuator or ()],
        "translator": [*shared, f"--passes={passes}", *([f"--beam={beam}"] if beam else [])]
        + [f"--model={name}" for name in model or ()]
        + [f"--pair={languages}" for languages in pair or ()],
    }
    with pipeline(host, port, data_dir, redis, token, flags, fsync) as running:
        public = f" for {public_url}" if public_url else ""
        print(f"Decalage is ready at {running.url}{public}", file=sys.stderr)
        running.supervise()


def ingest(
    redis: options.Redis,
    host: options.Host = "127.0.0.1",
    port: options.Port = 8000,
    token: options.Token = None,
    public_url: options.PublicUrl = None,
    allow_source: Sources = None,
    max_sessions: MaxSessions = limits.MAX_SESSIONS,
    max_viewers: MaxViewers = limits.MAX_VIEWERS,
    abandon_minutes: Abandon = limits.ABANDON_MINUTES,
    retention_days: Retention = limits.RETENTION_DAYS,
    listener: Annotated[int | None, Option(hidden=True)] = None,
) -> None:
    """Run the WebSocket and HTTP edge."""
    from decalage.cli.supervisor import listen
    from decalage.ingest.app import serve

    sources = [language_of(tag) for tag in allow_source or ()]
    policy = Policy(
        token, public_url, sources, max_sessions, max_viewers, abandon_minutes, retention_days
    )
    policy.check(host)
    serve(listen(host, port) if listener is None else socket.socket(fileno=listener), redis, policy)
