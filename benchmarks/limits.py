"""Tries each limit, just inside and just past it, with every service's memory capped.

    uv run python benchmarks/limits.py [NAME ...]

It fails if an outcome is not the documented one, takes over two minutes, or kills a service.
"""

import asyncio
import json
import resource
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, suppress

import httpx
import websockets
from cluster import SPEECH, Cluster
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from decalage.ingest import pacing
from decalage.protocol import limits
from decalage.segmenter.labels import bare

CAPS_MB = {"ingest": 512, "redis": 512, "segmenter": 2048, "translator": 2048}
PATIENCE_S = 120
# Valid codes, for a session that changes its source over and over.
LANGUAGES = (
    "en af am ar az be bg bn bs ca cs cy da de el eo es et eu fa fi fr ga gl gu he hi hr hu hy id "
    "is it"
).split()


def outcome_of(response):
    return "ok" if response.is_success else str(response.status_code)


class Trials:
    def __init__(self, cluster):
        self._cluster = cluster

    def _address(self, path):
        return self._cluster.url.replace("http", "ws") + path

    def speaker(self, query="", session=None):
        address = self._address(f"/v1/sessions/{session or uuid.uuid4().hex}/hypotheses?{query}")
        return connect(address, proxy=None, max_queue=None, ping_interval=None)

    def outcome(self, socket, last="done"):
        """`ok` once the event `last` comes, or else the first error's code, or the close code."""
        with suppress(ConnectionClosed):
            while (event := json.loads(socket.recv(PATIENCE_S)))["type"] not in (last, "error"):
                pass
            return event.get("code", "ok")
        return "closed"

    def talk(self, *messages, query="target=de"):
        with self.speaker(query) as socket:
            with suppress(ConnectionClosed):
                for message in (*messages, {"type": "end"}):
                    socket.send(json.dumps({"type": "hypothesis", **message}))
            return self.outcome(socket)

    def post(self, route, **body):
        return outcome_of(self._cluster.http.post(f"{self._cluster.url}/v1/{route}", json=body))

    def frame_bytes(self, n):
        padding = len(json.dumps({"type": "hypothesis", "final": ""}))
        return self.talk({"final": " " * (n - padding)})

    def hypothesis_words(self, n):
        return self.talk({"final": " ".join(bare(SPEECH[i % len(SPEECH)]) for i in range(n))})

    def word_characters(self, n):
        return self.talk({"final": f"{'x' * n} " * 60})

    def name_characters(self, n):
        return self.talk({"final": "Hello.", "speaker": "x" * n})

    def targets(self, n):
        return self.talk({"type": "configure", "targets": ["de"] * n}, {"final": "Hello."})

    def glossary_terms(self, n, characters=limits.MAX_TERM_CHARACTERS):
        terms = [
            {"source": str(i).ljust(characters, "x"), "de": "y" * characters} for i in range(n)
        ]
        return self.talk({"type": "configure", "glossary": terms}, *({"final": w} for w in SPEECH))

    def term_characters(self, n):
        return self.glossary_terms(10, n)

    def session_languages(self, n):
        return self.talk(*({"type": "configure", "source": tag} for tag in LANGUAGES[:n]), query="")

    def session_streams(self, n):
        session = uuid.uuid4().hex
        for stream in range(n):
            with self.speaker(f"stream={stream}", session) as socket:
                with suppress(ConnectionClosed):
                    socket.send('{"type": "hypothesis", "seq": 1}')
                outcome = self.outcome(socket, "ack")
        self._cluster.http.delete(f"{self._cluster.url}/v1/sessions/{session}")
        return outcome

    def session_sockets(self, n):
        session = uuid.uuid4().hex
        with ExitStack() as stack:
            for i in range(n):
                socket = stack.enter_context(
                    self.speaker("stream=a" + "&resume=true" * bool(i), session)
                )
                outcome = self.outcome(socket, "ready")
        return outcome

    def correction_characters(self, n):
        with self.speaker(session="corrected") as socket:
            socket.send('{"type": "hypothesis", "final": "Hello."}')
            socket.send('{"type": "end"}')
            self.outcome(socket)
        address = f"{self._cluster.url}/v1/sessions/corrected/sentences/0"
        return outcome_of(self._cluster.http.put(address, json={"language": "en", "text": "x" * n}))

    def body_bytes(self, n):
        body, kind = b'{"text": ""}'.ljust(n), {"Content-Type": "application/json"}
        address = f"{self._cluster.url}/v1/punctuate"
        return outcome_of(self._cluster.http.post(address, content=body, headers=kind))

    def sessions(self, n):
        with ExitStack() as stack:
            sockets = []
            for _ in range(n):
                sockets.append(stack.enter_context(self.speaker()))
                outcome = self.outcome(sockets[-1], "ready")
            for socket in sockets[: limits.MAX_SESSIONS]:
                socket.send('{"type": "end"}')
                assert self.outcome(socket) == "ok"
        return outcome

    def viewers(self, n):
        path = "/v1/sessions/talk/captions"

        async def fill():
            async with AsyncExitStack() as stack:
                for _ in range(n):
                    opening = websockets.connect(self._address(path), proxy=None)
                    event = json.loads(await (await stack.enter_async_context(opening)).recv())
            return event.get("code", "ok")

        return asyncio.run(fill())

    def text_characters(self, n):
        return self.post("punctuate", text=(" ".join(SPEECH) * 1000)[:n])

    def text_sentences(self, n):
        return self.post("translate", text="No!\n" * n, target="de")

    def sentence_characters(self, n):
        return self.post("translate", text=("and so on " * n)[: n - 1] + ".", target="de")

    def texts_at_once(self, n):
        translator = self._cluster.process("translator")
        with ThreadPoolExecutor(n) as pool:
            translator.suspend()
            jobs = [pool.submit(self.post, "translate", text="Hi.", target="de") for _ in range(n)]
            time.sleep(1)
            translator.resume()
        return min(job.result() for job in jobs)

    def flood(self, frames, message):
        return self.talk(*[message] * frames, query="")


BOUNDS = {
    "frame_bytes": (limits.MAX_MESSAGE_BYTES, "closed"),
    "hypothesis_words": (limits.MAX_HYPOTHESIS_WORDS, "invalid_message"),
    "word_characters": (limits.MAX_WORD_CHARACTERS, "invalid_message"),
    "name_characters": (limits.MAX_NAME_CHARACTERS, "invalid_message"),
    "targets": (limits.MAX_TARGETS, "invalid_message"),
    "glossary_terms": (limits.MAX_GLOSSARY_TERMS, "invalid_message"),
    "term_characters": (limits.MAX_TERM_CHARACTERS, "invalid_message"),
    "session_languages": (limits.MAX_SESSION_LANGUAGES, "too_large"),
    "session_streams": (limits.MAX_SESSION_STREAMS, "too_large"),
    "session_sockets": (limits.MAX_SESSION_SOCKETS, "full"),
    "correction_characters": (limits.MAX_CORRECTION_CHARACTERS, "400"),
    "body_bytes": (limits.MAX_MESSAGE_BYTES, "413"),
    "text_characters": (limits.MAX_TEXT_CHARACTERS, "400"),
    "text_sentences": (limits.MAX_TEXT_SENTENCES, "413"),
    "sentence_characters": (limits.MAX_SENTENCE_CHARACTERS, "413"),
    "texts_at_once": (limits.MAX_TEXTS_AT_ONCE, "429"),
    "sessions": (limits.MAX_SESSIONS, "full"),
    "viewers": (limits.MAX_VIEWERS, "full"),
}


def attempt(cluster, name, expected, trial, *arguments):
    began = time.monotonic()
    outcome = trial(*arguments)
    seconds = round(time.monotonic() - began, 2)
    print(json.dumps({name: outcome, "seconds": seconds, **cluster.resident_mb()}), flush=True)
    is_alive = all(child.process.poll() is None for (child,) in cluster.children.values())
    for session in cluster.get("/v1/sessions?limit=500").json()["sessions"]:
        cluster.http.delete(f"{cluster.url}/v1/sessions/{session['id']}")
    while cluster.get("/v1/status").json()["viewers"]:
        time.sleep(0.1)
    return is_alive and outcome == expected and seconds < PATIENCE_S


def is_chosen(name):
    return name in sys.argv[1:] or not sys.argv[1:]


def main():
    _, files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
    with Cluster() as cluster:
        cluster.http.timeout = httpx.Timeout(PATIENCE_S)
        for name, megabytes in CAPS_MB.items():
            cluster.process(name).rlimit(resource.RLIMIT_DATA, (megabytes << 20,) * 2)
        trials, passed = Trials(cluster), []
        for name in filter(is_chosen, BOUNDS):
            most, refusal = BOUNDS[name]
            for n, expected in ((most, "ok"), (most + 1, refusal)):
                passed.append(attempt(cluster, f"{name}={n}", expected, getattr(trials, name), n))
        floods = {
            "frames": (5 * limits.MAX_FRAMES_A_SECOND, {}),
            "megabytes": (4 * pacing.READ_AHEAD_CHARACTERS >> 20, {"final": " " * 1_000_000}),
            "words": (3 * pacing.MOST_WORDS // 9000, {"final": "It is so. " * 3000}),
        }
        for name in filter(is_chosen, floods):
            passed.append(attempt(cluster, f"a flood of {name}", "ok", trials.flood, *floods[name]))
    raise SystemExit(not all(passed))


if __name__ == "__main__":
    main()
