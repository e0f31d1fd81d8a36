"""A Redis and some replicas of each service on this machine, for the benchmarks to work on."""

import os
import signal
import socket
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
from redis import Redis

from decalage.bus import embedded
from decalage.cli.supervisor import Child

STAGES = ("segmenter", "translator")
SPEECH = (
    "Good morning, everyone. My name is Anna, and I work in a library. What do you think people "
    "ask me most? They want to know where the books about history are. I tell them to go up the "
    "stairs. Then they get lost, and I have to go and find them."
).split()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Cluster:
    def __init__(self, replicas=1, ingest_flags=()):
        self._folder = tempfile.TemporaryDirectory()
        self._socket = Path(self._folder.name, "redis")
        self.redis = Redis.from_url(f"unix://{self._socket}", decode_responses=True, protocol=2)
        self.http = httpx.Client(timeout=600, trust_env=False)
        environment = {**os.environ, "DECALAGE_REDIS": f"unix://{self._socket}"}

        def service(name, *flags):
            return Child(name, [sys.executable, "-m", "decalage", name, *flags], environment)

        ports = [free_port() for _ in range(replicas)]
        self.urls = [f"http://127.0.0.1:{port}" for port in ports]
        self.url = self.urls[0]
        self.children = {
            "redis": [Child("redis", embedded.server_command(self._socket.parent, self._socket))],
            "ingest": [service("ingest", f"--port={port}", *ingest_flags) for port in ports],
            **{stage: [service(stage, "--threads=1") for _ in ports] for stage in STAGES},
        }

    def __enter__(self):
        try:
            for name, replicas in self.children.items():
                for child in replicas:
                    child.start()
                while not self.is_whole(name):
                    assert all(child.process.poll() is None for child in replicas), f"{name} died"
                    time.sleep(0.05)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for replicas in reversed(self.children.values()):
            for child in replicas:
                if hasattr(child, "process"):
                    child.signal(signal.SIGKILL)
                    child.process.wait()
        self._folder.cleanup()

    def is_whole(self, name):
        """Whether every replica of a service is up, and the workers have equal shares."""
        if name == "redis":
            return embedded.answers(self._socket)
        with suppress(httpx.TransportError):
            if name == "ingest":
                return all(self.http.get(f"{url}/healthz").is_success for url in self.urls)
            shares = [w["partitions"] for w in self.get("/v1/status").json()["workers"][name]]
            return shares == [16 // len(self.urls)] * len(self.urls)
        return False

    def get(self, path):
        return self.http.get(self.url + path).raise_for_status()

    def process(self, name):
        return psutil.Process(self.children[name][0].process.pid)

    def resident_mb(self):
        return {name: self.process(name).memory_info().rss >> 20 for name in self.children}

    def cpu_s(self):
        return {name: sum(self.process(name).cpu_times()[:2]) for name in self.children}
