"""Starts the pipeline's processes, restarts those that die, and leaves none behind."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path

from filelock import FileLock, Timeout
from redis import RedisError

from decalage.bus import embedded
from decalage.bus.connection import connect
from decalage.bus.entries import is_draining
from decalage.errors import UserError

STOP_S = 5.0
DRAIN_S = 10.0
# A viewer that stalls holds this much of the kernel's memory, where it could hold megabytes.
SEND_BUFFER_BYTES = 128 << 10
_PR_SET_PDEATHSIG = 1


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise UserError(f"cannot listen on {host} port {port}: {error.strerror}") from error
    # Accepted sockets inherit these. Without the first, a caption can wait 40 ms behind an ack.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
    return listener


def _die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


@dataclass
class Child:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str] | None = None
    descriptors: Sequence[int] = ()
    process: subprocess.Popen[bytes] = field(init=False)

    def start(self) -> None:
        # In a session of its own, so that Ctrl-C reaches only us and Redis is stopped last.
        self.process = subprocess.Popen(
            self.command,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            pass_fds=self.descriptors,
            start_new_session=True,
            preexec_fn=_die_with_parent,
        )

    def signal(self, number: int) -> None:
        """Signal its whole group, which may hold a model converter."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)


@dataclass
class Pipeline:
    url: str
    redis_url: str = ""
    children: list[Child] = field(default_factory=list)

    def start(self, child: Child) -> None:
        child.start()
        self.children.append(child)

    def wait_until(self, condition: Callable[[], object]) -> None:
        while True:
            for child in self.children:
                if child.process.poll() is not None:
                    raise UserError(f"{child.name} stopped while starting; see its output or log")
            if condition():
                return
            time.sleep(0.05)

    def supervise(self) -> None:
        """Restart whatever dies, until a signal comes."""
        while True:
            time.sleep(0.5)
            for child in self.children:
                if (status := child.process.poll()) is not None:
                    print(f"{child.name} stopped ({status}); restarting it", file=sys.stderr)
                    child.signal(signal.SIGKILL)
                    child.start()

    def stop(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        self._stop("ingest")
        self._drain()
        self._stop("segmenter", "translator")
        self._stop("redis")

    def _stop(self, *names: str) -> None:
        group = [child for child in self.children if child.name in names]
        for child in group:
            child.signal(signal.SIGTERM)
        for child in group:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(STOP_S)
            child.signal(signal.SIGKILL)
            child.process.wait()

    def _drain(self) -> None:
        """Give the workers a while to get through what was acknowledged. The rest is kept."""
        deadline = time.monotonic() + DRAIN_S
        with suppress(UserError, RedisError), connect(self.redis_url) as redis:
            while time.monotonic() < deadline and is_draining(redis):
                time.sleep(0.05)


@contextmanager
def pipeline(
    host: str,
    port: int,
    data_dir: Path,
    redis_url: str | None,
    token: str | None,
    flags: Mapping[str, Sequence[str]],
    fsync: str = "always",
) -> Iterator[Pipeline]:
    """Run the three services, each with its `flags`, and yield once they are ready."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        # We hold the port, so clients wait rather than fail while ingest starts or restarts.
        listener = stack.enter_context(listen(host, port))
        name = f"[{host}]" if ":" in host else host
        running = Pipeline(f"http://{name}:{listener.getsockname()[1]}")
        # A socket's path is limited to about 100 bytes, so it cannot go in the data folder.
        path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="decalage-")), "redis")
        if not redis_url:
            _claim(data_dir, stack)
        stack.callback(running.stop)
        if not redis_url:
            redis_url = f"unix://{path}"
            running.start(Child("redis", embedded.server_command(data_dir, path, fsync)))
            running.wait_until(lambda: embedded.answers(path))
        connect(redis_url).close()
        running.redis_url = redis_url

        # Secrets go in the environment, which other users cannot list.
        environment = {**os.environ, "DECALAGE_REDIS": redis_url, "DECALAGE_TOKEN": token or ""}
        environment.pop("DECALAGE_PUBLIC_URL", None)
        environment["PYTHONSAFEPATH"] = "1"  # import nothing from the current folder
        descriptor = listener.fileno()
        edge = [f"--host={host}", f"--listener={descriptor}", *flags.get("ingest", ())]
        every = {**flags, "ingest": edge}
        for service, given in every.items():
            command = [sys.executable, "-m", "decalage", service, *given]
            shared = [descriptor] if service == "ingest" else []
            running.start(Child(service, command, environment, shared))
        running.wait_until(lambda: _is_ready(listener))
        yield running


def _is_ready(listener: socket.socket) -> bool:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    with suppress(OSError), closing(HTTPConnection(host, port, timeout=1)) as connection:
        connection.request("GET", "/readyz")
        return connection.getresponse().status == 200
    return False


def _claim(data_dir: Path, stack: ExitStack) -> None:
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        stack.enter_context(FileLock(data_dir / "lock", timeout=0))
    except Timeout as error:
        raise UserError(f"another server is using {data_dir}; give --data-dir") from error
    except OSError as error:
        raise UserError(f"cannot use {data_dir}: {error.strerror}") from error
