import json
import time
from contextlib import ExitStack

import pytest
from redis import Redis
from websockets.exceptions import ConnectionClosed

from decalage.bus import keys
from decalage.ingest import pacing
from decalage.protocol import limits
from harness import (
    Server,
    close_of,
    eventually,
    finish,
    keys_naming,
    new_id,
    plain,
    say,
    texts,
    until,
)


@pytest.fixture(scope="module")
def small_server(tmp_path_factory):
    flags = ["--max-sessions=5", "--max-viewers=2", "--allow-source=en-GB"]
    flags += ["--abandon-minutes=0.01", "--retention-days=0.00001"]
    with Server(tmp_path_factory.mktemp("small"), *flags) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture
def small(small_server):
    eventually(lambda: not small_server.get("/v1/status").json()["sessions"])
    return small_server


def speakers(stack, server, count):
    sockets = [stack.enter_context(server.speak(new_id())) for _ in range(count)]
    return sockets, [until(socket, "ready")[0]["session"] for socket in sockets]


def test_a_full_server_refuses_the_new_and_keeps_the_old(small):
    with ExitStack() as stack:
        sockets, sessions = speakers(stack, small, 5)
        assert close_of(stack.enter_context(small.speak(new_id()))) == ("full", 4429)
        finish(stack.enter_context(small.speak(sessions[0])))
        finish(stack.enter_context(small.speak(new_id())))
        for _ in range(2):
            until(stack.enter_context(small.view(sessions[1])), "ready")
        assert close_of(stack.enter_context(small.view(sessions[1]))) == ("full", 4429)
        for socket in sockets[1:]:
            finish(socket)


def test_a_server_that_is_behind_refuses_new_sessions(small):
    segmenter = small.child("segmenter")
    with ExitStack() as stack, Redis.from_url(small.redis_url) as redis:
        sockets, _ = speakers(stack, small, 4)
        segmenter.suspend()
        stack.callback(segmenter.resume)
        say(sockets[0], final="Waiting.")
        eventually(lambda: small.get("/v1/status").json()["backlog_s"]["segmenter"] > 5)
        error = until(stack.enter_context(small.speak("late")), "error")[0]
        assert error["code"] == "full" and "segmenter is" in error["message"]
        assert not redis.exists(keys.settings("late"))


def test_an_abandoned_session_is_flushed_closed_and_in_time_removed(small):
    left, kept = new_id(), new_id()
    with small.speak(kept) as silent, small.view(left) as viewer:
        with small.speak(left, "target=de") as socket:
            say(socket, seq=1, final="Half a", partial="thought")
            until(socket, "ack")
        events = until(viewer, "done")
        assert plain(texts(events)) == ["half", "a", "thought"] and texts(events, "de")
        eventually(lambda: not keys_naming(small, left))
        say(silent, final="Still here.")
        assert texts(finish(silent)) == ["Still here."]


def test_a_source_that_is_not_allowed_is_refused_everywhere(small):
    with small.speak(new_id(), "source=de") as socket:
        assert close_of(socket) == ("unsupported_language", 4400)
    with small.speak(new_id()) as socket:
        say(socket, type="configure", source="de")
        assert "supported: en" in until(socket, "error")[-1]["message"]
    assert small.request("POST", "/v1/punctuate", json={"text": "", "source": "de"}).is_error


def test_a_fast_sender_is_held_while_the_workers_are_behind_and_loses_nothing(server):
    session, segmenter = new_id(), server.child("segmenter")
    lines = [f"This is line number {number}." for number in range(600)]
    with server.speak(session) as socket, Redis.from_url(server.redis_url) as redis:
        segmenter.suspend()
        try:
            for seq, line in enumerate(lines):
                say(socket, seq=seq, final=line)
            eventually(
                lambda: (
                    int(redis.hget(keys.backlog(session), "segmenter") or 0) > pacing.SHARED_WORDS
                )
            )
            with server.speak(new_id()) as other:  # ingest has had time to take more
                for seq in range(len(lines) // 4):
                    say(other, seq=seq, type="configure", steadiness=1)
                    until(other, "ack")
            assert int(redis.hget(keys.backlog(session), "segmenter")) < 2 * pacing.ALONE_WORDS
        finally:
            segmenter.resume()
        assert texts(finish(socket)) == lines


def test_a_flood_of_finals_waits_in_the_inbox_and_not_in_the_checkpoint(server):
    session, largest = new_id(), 0
    with server.speak(session) as socket, Redis.from_url(server.redis_url) as redis:
        say(socket, final="It is so. " * 2000)
        say(socket, type="end")
        while not redis.hexists(keys.settings(session), "finished"):
            largest = max(largest, redis.strlen(keys.checkpoint(session, "translator")))
            time.sleep(0.01)
        assert texts(until(socket, "done")) == ["It is so."] * 2000
    assert largest < 600_000  # all 6,000 words would take over 2 MB
    assert server.get(f"/v1/sessions/{session}/latency/words").json()["total"] == 6000


def test_a_stalled_viewer_holds_nobody_up_and_then_misses_no_final(server):
    session = new_id()
    lines = [f"{'Xx' * 450} {number}." for number in range(2000)]
    with server.socket(f"/v1/sessions/{session}/captions", max_queue=1) as stalled:
        with server.speak(session) as socket:
            for start in range(0, len(lines), 100):
                say(socket, final=" ".join(lines[start : start + 100]))
            assert texts(finish(socket)) == lines
        assert texts(until(stalled, "done")) == lines


def test_a_recogniser_that_never_sends_a_final_still_gets_final_captions(server):
    words = [word for number in range(100) for word in ("This", "is", f"{number}.")]
    with server.speak(new_id()) as socket:
        for count in range(3, len(words) + 1, 3):
            say(socket, partial=" ".join(words[:count]))
        events = until(socket, "captions", lambda event: texts([event]))
        assert " ".join(texts(events + finish(socket))) == " ".join(words)


def test_a_frame_or_a_body_that_is_too_large_is_refused(server):
    text = "a " * (limits.MAX_MESSAGE_BYTES // 2)
    with server.speak(new_id()) as socket, pytest.raises(ConnectionClosed):
        say(socket, final=text)
        until(socket, "ack")
    assert socket.close_code in (1009, 1006)  # 1006 if the close overtook the rest of the frame
    body = json.dumps({"text": text}).encode()
    assert server.request("POST", "/v1/punctuate", content=body).status_code == 413
