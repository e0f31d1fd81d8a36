"""Starts real servers, and talks to them as a user's program would."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress

import httpx
import psutil
from redis import Redis
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

COMMAND = [sys.executable, "-m", "decalage"]
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith("DECALAGE_") or name in ("DECALAGE_CACHE_DIR", "DECALAGE_REDIS_SERVER")
}
# Only a bound on waiting for something that should happen; no test measures speed.
PATIENCE_S = 120
_HTTP = httpx.Client(timeout=PATIENCE_S, limits=httpx.Limits(max_keepalive_connections=0))


def run(*arguments, stdin=None):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=ENVIRONMENT,
        check=False,
    )


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


def new_id():
    return uuid.uuid4().hex


class Server:
    def __init__(self, folder, *arguments, **variables):
        self.log = folder / f"{new_id()}.log"
        with self.log.open("w") as log:
            command = [*COMMAND, "serve", "--port=0", f"--data-dir={folder}", *arguments]
            self.process = subprocess.Popen(command, stderr=log, env=ENVIRONMENT | variables)
        # The first start downloads and converts the models, so only pytest's timeout bounds it.
        while not (ready := re.search(r"ready at (\S+)\s", self.log.read_text())):
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.05)
        self.url = ready[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(PATIENCE_S)

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def child(self, name):
        """The process of one service, or of `redis-server`."""
        names = {
            c: c.cmdline()[3] if "python" in c.name() else "redis-server" for c in self.children()
        }
        return next(child for child, its in names.items() if its == name)

    @property
    def redis_url(self):
        return self.child("ingest").environ()["DECALAGE_REDIS"]

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def request(self, method, path, **options):
        return _HTTP.request(method, self.url + path, **options)

    def socket(self, path, **options):
        return connect(self.url.replace("http", "ws") + path, **{"max_queue": None, **options})

    def speak(self, session, query="", **options):
        return self.socket(f"/v1/sessions/{session}/hypotheses?{query}", **options)

    def view(self, session, query=""):
        return self.socket(f"/v1/sessions/{session}/captions?{query}")

    def transcript(self, session, language="en"):
        path = f"/v1/sessions/{session}/transcript.txt?language={language}"
        return self.get(path).raise_for_status().text.splitlines()


def say(socket, **fields):
    socket.send(json.dumps({"type": "hypothesis", **fields}))


def until(socket, kind, condition=lambda event: True):
    """All events up to the first of this kind that meets the condition."""
    events = []
    while not (events and events[-1]["type"] == kind and condition(events[-1])):
        events.append(json.loads(socket.recv(PATIENCE_S)))
    return events


def finish(socket):
    say(socket, type="end")
    return until(socket, "done")


def finals(events, language):
    return [
        sentence
        for event in events
        if event["type"] == "captions" and event["language"] == language
        for sentence in event["sentences"]
        if sentence["final"]
    ]


def plain(sentences):
    """The words of some sentences, without case or marks."""
    return [word.rstrip(",.?").lower() for sentence in sentences for word in sentence.split()]


SPEECH = (
    "Good morning, everyone. My name is Anna, and I work in a library. What do you think people "
    "ask me most? They want to know where the books about history are. I tell them to go up the "
    "stairs. Then they get lost, and I have to go and find them. Thank you very much."
)
WORDS = plain([SPEECH])


def close_of(socket):
    """The error that ends a socket, and its close code."""
    error = until(socket, "error")[-1]
    with suppress(ConnectionClosed):
        until(socket, "nothing")
    return error["code"], socket.close_code


def texts(events, language="en"):
    return [sentence["text"] for sentence in finals(events, language)]


def keys_naming(server, name):
    """The Redis keys that hold `name` in themselves, or as a member, or in an inbox's entry."""
    with Redis.from_url(server.redis_url, decode_responses=True) as redis:
        read = {"zset": lambda key: redis.zrange(key, 0, -1), "stream": redis.xrange}
        return [
            key
            for key in redis.scan_iter(count=10_000)
            if name in key + str(read.get(redis.type(key), str)(key))
        ]
