import json
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest
from websockets.exceptions import ConnectionClosed

from harness import WORDS, close_of, eventually, finals, finish, new_id, plain, say, texts, until

EVENTS = json.loads((Path(__file__).parents[2] / "proto" / "events.schema.json").read_text())


def test_a_talk_is_translated_while_it_goes_on(server):
    session = new_id()
    with server.speak(session, "source=en-US&target=de&target=fr") as socket:
        say(socket, seq=1, final="good morning everyone", partial="my name is")
        events = until(socket, "captions", lambda event: "Morgen" in str(event["sentences"]))
        say(socket, seq=2, final=" ".join(WORDS[3:]))
        events += until(socket, "captions", lambda event: len(finals([event], "fr")) > 1)
        events += finish(socket)

    ready = {"type": "ready", "session": session, "source": "en", "targets": ["de", "fr"]}
    assert events[0] == {**ready, "seq": None}
    assert {"type": "ack", "seq": 2} in events
    for event in events:
        jsonschema.validate(event, EVENTS)
    source = finals(events, "en")
    assert plain(s["text"] for s in source) == WORDS
    for language in ("en", "de", "fr"):
        sentences = finals(events, language)
        assert [s["index"] for s in sentences] == list(range(len(source)))
        assert server.transcript(session, language) == [s["text"] for s in sentences]
    assert {sentence["pass"] for sentence in finals(events, "de")} <= {1, 2}
    document = server.get(f"/v1/sessions/{session}/transcript.json?language=de").json()
    assert (document["done"], document["sentences"]) == (True, finals(events, "de"))


def test_a_silent_connection_closes_the_sentence(server):
    with server.speak(new_id(), "target=de") as socket:
        say(socket, final="thank you very much")
        events = until(socket, "captions", lambda event: finals([event], "de"))
        assert finals(events, "de")[0]["words"] == 4
        say(socket, final="good night")
        assert [(s["index"], s["text"]) for s in finals(finish(socket), "en")] == [
            (1, "Good night.")
        ]


def test_bad_messages_are_named_and_lose_nothing(server):
    session = new_id()
    bad = {
        "{nope": "Invalid JSON",
        b"\x00\x01": "text frame",
        "[1]": "JSON object",
        '{"type": "audio"}': "hypothesis, configure or end",
        '{"type": "configure", "targets": ["ja"]}': "en to de, fr, ro",
        '{"type": "configure", "glossary": [{"de": "x"}]}': "glossary",
        '{"type": "hypothesis", "seq": 9, "final": 5}': "final: should be a string",
    }
    with server.speak(session) as socket:
        say(socket, final="thank", partial="you")
        for frame, cause in bad.items():
            socket.send(frame)
            error = until(socket, "error")[-1]
            assert cause in error["message"]
        assert (error["code"], error["seq"]) == ("invalid_message", 9)
        finish(socket)
    assert server.transcript(session) == ["Thank you."]


@pytest.mark.parametrize(
    ("session", "query", "code", "cause"),
    [
        ("a", "target=ja", "unsupported_language", "en to de, fr, ro"),
        ("a", "source=de&target=fr", "unsupported_language", "en to de, fr, ro"),
        ("a", "source=klingonese", "unsupported_language", "BCP 47"),
        ("a", "targets=de", "invalid_request", "supported: source, target"),
        ("a", "steadiness=6", "invalid_request", "0, 1, 2, 3, 4, 5"),
        ("a", "format=siri", "invalid_request", "vosk"),
        ("a", "room=a/b", "invalid_request", "room's name"),
        ("a", "resume=true", "invalid_request", "stream"),
        ("a", "after=0.b", "invalid_request", "cursor"),
        ("a", "after=99", "invalid_request", "cursor"),
        ("a:b", "", "invalid_request", "1 to 64"),
        ("a%0A", "", "invalid_request", "1 to 64"),
    ],
)
def test_a_bad_address_is_explained_before_the_close(server, session, query, code, cause):
    with server.speak(session, query) as socket:
        (error,) = until(socket, "error")
        with pytest.raises(ConnectionClosed) as closed:
            socket.recv()
    assert (error["code"], closed.value.rcvd.code) == (code, 4400)
    assert cause in error["message"]
    assert server.get("/v1/sessions/a/transcript.txt").status_code == 404


def test_resending_within_a_stream_is_safe_and_a_new_stream_counts_afresh(server):
    session = new_id()
    with server.speak(session, "stream=mic") as socket:
        say(socket, seq=0, final="one", partial="too")
        until(socket, "ack")
    with server.speak(session, "stream=mic") as socket:
        assert until(socket, "ready")[-1]["seq"] == 0
        say(socket, seq=0, final="one", partial="too")
        assert until(socket, "ack")[-1]["seq"] == 0
        say(socket, seq=1, final="two", partial="three")
        until(socket, "ack")
    with server.speak(session) as socket:
        assert until(socket, "ready")[-1]["seq"] is None
        say(socket, seq=0, final="four")
        finish(socket)
    assert plain(server.transcript(session)) == ["one", "two", "three", "four"]


def test_a_newer_speaker_replaces_the_older(server):
    session = new_id()
    with server.speak(session) as old:
        until(old, "ready")
        with server.speak(session) as new:
            until(new, "ready")
            with suppress(ConnectionClosed):
                say(old, final="stale")
            assert close_of(old) == ("replaced", 4409)
            say(new, final="fresh")
            finish(new)
    assert server.transcript(session) == ["Fresh."]


def test_resuming_changes_nothing_and_yields_to_another_speaker(server):
    session, again = new_id(), "stream=mic&resume=true"
    with server.speak(session, "stream=mic&target=de") as old:
        say(old, type="configure", seq=1, targets=["fr"])
        until(old, "ack")
        with server.speak(session, again) as new:
            ready = until(new, "ready")[0]
            assert (ready["targets"], ready["seq"]) == (["fr"], 1)
            for socket in (old, new):
                say(socket, seq=2, final="Once.")
                until(socket, "ack")
            with server.speak(session, "stream=spare") as spare:
                until(spare, "ready")
                assert close_of(new) == ("replaced", 4409)  # though it sent nothing more
                with server.speak(session, again) as late:
                    assert close_of(late) == ("replaced", 4409)
                finish(spare)
    with server.speak(session, "stream=spare&resume=true") as spare:  # it may have missed `done`
        assert texts(until(spare, "done")) == ["Once."]


def test_a_recognisers_own_results_are_taken(server):
    with server.speak(new_id(), "format=vosk") as socket:
        for frame in ('{"partial": "Good"}', "[", '{"text": "Good night."}'):
            socket.send(frame)
        events = finish(socket)
    assert texts(events) == ["Good night."]
    assert ["vosk" in event["message"] for event in events if event["type"] == "error"] == [True]


def test_a_new_source_is_checked_with_the_targets_and_the_session_follows_it(server):
    session = new_id()
    with server.speak(session, "target=de") as socket:
        say(socket, type="configure", source="fr")
        assert "cannot translate fr to 'de'" in until(socket, "error")[-1]["message"]
        say(socket, type="configure", seq=1, source="de-CH")
        until(socket, "ack")
    with server.speak(session) as socket:
        assert until(socket, "ready")[0]["source"] == "de"
    stored = server.get(f"/v1/sessions/{session}").json()
    assert (stored["source"], stored["targets"], stored["languages"]) == ("de", [], ["de", "en"])


def test_a_finished_session_takes_no_more(server):
    session = new_id()
    with server.speak(session, "target=de") as socket:
        assert [event["type"] for event in finish(socket)] == ["ready", "done"]
    with server.speak(session) as socket:
        assert until(socket, "error")[0]["code"] == "session_finished"


def test_configure_changes_targets_from_the_next_sentence(server):
    with server.speak(new_id(), "target=de") as socket:
        say(socket, final="Good morning.")
        say(socket, type="configure", targets=["fr"])
        say(socket, final="Thank you.")
        events = finish(socket)
    assert [[s["index"] for s in finals(events, to)] for to in ("de", "fr")] == [[0], [1]]


def test_a_glossary_and_steadiness_reach_the_workers(server):
    events = []
    with server.speak(new_id(), "target=de&steadiness=5") as socket:
        say(socket, type="configure", glossary=[{"source": "curve", "de": "Zetabogen"}])
        for word in "Now look at the curve on the left.".split():
            say(socket, final=word)
            events += until(socket, "captions", lambda event: event["language"] == "en")
        events += finish(socket)
    (shown,) = (s for e in events if e.get("language") == "de" for s in e["sentences"])
    assert shown["final"] and "Zetabogen" in shown["text"]


def test_captions_none_sends_only_replies(server):
    with server.speak(new_id(), "target=de&captions=none") as socket:
        say(socket, seq=1, final="hello")
        assert [event["type"] for event in finish(socket)] == ["ready", "ack", "done"]


def test_a_speaker_that_reads_nothing_is_still_heard(server):
    session, count = new_id(), 3000
    with server.speak(session, max_queue=1, close_timeout=0.1) as socket:
        for seq in range(count):
            say(socket, seq=seq, final=f"Number {seq}.", partial="Xx" * 450)
        say(socket, type="end")
        eventually(lambda: server.get(f"/v1/sessions/{session}/transcript.json").json()["done"])
    assert server.transcript(session)[:count] == [f"Number {seq}." for seq in range(count)]


def test_a_speaker_may_hang_up_straight_after_end(server):
    session = new_id()
    with server.speak(session, "target=de") as socket:
        for word in WORDS:
            say(socket, final=word)
        say(socket, type="end")
    with server.view(session) as viewer:
        assert plain(s["text"] for s in finals(until(viewer, "done"), "en")) == WORDS
