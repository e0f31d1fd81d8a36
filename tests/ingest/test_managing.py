import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness import close_of, eventually, finals, finish, keys_naming, new_id, say, texts, until


def edit(server, session, index, **change):
    return server.request("PUT", f"/v1/sessions/{session}/sentences/{index}", json=change)


def speak_in(server, room, text):
    with server.socket(f"/v1/rooms/{room}/hypotheses?target=de") as socket:
        say(socket, final=text)
        return finish(socket)[0]["session"]


def test_a_room_follows_its_talks_through_the_breaks(server):
    room, named = new_id(), new_id()
    with server.socket(f"/v1/rooms/{room}/captions?language=en") as viewer:
        first = speak_in(server, room, "One.")
        with server.socket(f"/v1/rooms/{room}/hypotheses") as socket:
            say(socket, seq=1, final="Two.")
            second = until(socket, "ack")[0]["session"]
        with server.socket(f"/v1/rooms/{room}/hypotheses") as socket:
            say(socket, seq=1, partial="More")
            assert until(socket, "ack")[0]["session"] == second
        assert server.get(f"/v1/rooms/{room}").json()["current"] == second
        with server.speak(named, f"room={room}") as socket:  # which ends the talk before it
            say(socket, final="Three.")
            finish(socket)
        talks = [until(viewer, "done") for _ in range(3)]
    assert [talk[0]["session"] for talk in talks] == [first, second, named]
    assert [texts(talk) for talk in talks] == [["One."], ["Two.", "More"], ["Three."]]
    listed = server.get(f"/v1/rooms/{room}").json()
    assert listed == {"room": room, "current": None, "sessions": [first, second, named]}

    with server.socket(f"/v1/rooms/{room}/captions?after={talks[0][-2]['cursor']}") as viewer:
        assert [texts(until(viewer, "done")) for _ in range(3)] == [
            [],
            ["Two.", "More"],
            ["Three."],
        ]
    with server.socket(f"/v1/rooms/{room}/captions") as viewer:  # it comes in a break
        eventually(lambda: server.get("/v1/status").json()["viewers"])
        fourth = speak_in(server, room, "Four.")
        assert until(viewer, "done")[0]["session"] == fourth
        edit(server, fourth, 0, language="en", hidden=True)
        assert until(viewer, "edit")[-1]["hidden"]


def test_edits_reach_viewers_and_what_they_replaced_is_shown_to_nobody(server):
    session = new_id()
    with (
        server.speak(session, "target=de") as socket,
        server.view(session, "language=en") as viewer,
    ):
        say(socket, final="Hello Tim. The code is 4711. Goodbye.")
        until(socket, "captions", lambda event: any(s["index"] == 2 for s in finals([event], "de")))
        until(viewer, "captions")
        assert edit(server, session, 0, language="en", text="Hello Tom.").status_code == 204
        edit(server, session, 0, language="en-GB", text=' Hello\n"Zoë" {"index":2, 😀. ')
        edit(server, session, 1, hidden=True)
        last = until(viewer, "edit", lambda event: event["index"] == 1)[-1]
        assert (last["language"], last["text"], last["hidden"]) == ("en", "", True)
        finish(socket)

    assert server.transcript(session) == ['Hello "Zoë" {"index":2, 😀.', "Goodbye."]
    with server.view(session) as viewer:
        events = until(viewer, "done")
    assert [s.get("hidden") for s in finals(events, "de")] == [None, True, None]
    paths = [f"transcript.{kind}" for kind in ("txt", "json", "srt", "vtt")] + ["latency/words"]
    seen = [server.get(f"/v1/sessions/{session}/{path}").raise_for_status().text for path in paths]
    seen += [json.dumps([event for event in events if event.get("language") == "en"])]
    assert not [word for word in ("Tim", "Tom", "is 4711", '"4711') if word in "".join(seen)]

    edit(server, session, 1, language="en", hidden=False)  # after the end
    with server.view(session, f"after={events[-2]['cursor']}") as viewer:
        (restored,) = (event for event in until(viewer, "done") if event["type"] == "edit")
    assert (restored["text"], restored["hidden"]) == ("The code is 4711.", False)
    assert len(server.transcript(session, "de")) == 2


def test_a_sentence_hidden_before_it_is_translated_stays_hidden(server):
    session, translator = new_id(), server.child("translator")
    with server.speak(session, "target=de") as socket:
        translator.suspend()
        try:
            say(socket, final="A secret.")
            until(socket, "captions", lambda event: finals([event], "en"))
            edit(server, session, 0, hidden=True)
        finally:
            translator.resume()
        assert texts(finish(socket), "de") == [""]
    edit(server, session, 0, hidden=False)
    assert len(server.transcript(session, "de")) == 1


@pytest.mark.parametrize(
    ("index", "change", "status", "cause"),
    [
        (1, {"hidden": True}, 404, "no final sentence 1"),
        (0, {"language": "fr", "text": "Un."}, 404, "in fr"),
        (0, {"text": "One!"}, 400, "needs its language"),
        (0, {"language": "en", "text": " "}, 400, "hidden"),
        (0, {"hide": True}, 400, "hide"),
        (0, {"language": "en", "text": "a" * 5001}, 400, "5000"),
    ],
)
def test_a_bad_edit_names_its_cause(server, index, change, status, cause):
    response = edit(server, speak_in(server, new_id(), "One."), index, **change)
    assert response.status_code == status and cause in response.json()["message"]


def test_sessions_are_listed_and_deleted_without_trace(server):
    room = new_id()
    older, newer = (speak_in(server, room, "Hello.") for _ in range(2))
    first = server.get("/v1/sessions?limit=1").json()
    second = server.get(f"/v1/sessions?limit=1&offset={first['next']}").json()
    (listed,) = first["sessions"]
    assert (listed["id"], second["sessions"][0]["id"]) == (newer, older)
    assert (listed["source"], listed["targets"], listed["room"]) == ("en", ["de"], room)
    assert listed["opened"] < listed["finished"]
    edit(server, newer, 0, hidden=True)
    assert server.request("DELETE", f"/v1/sessions/{newer}").status_code == 204
    assert keys_naming(server, newer) == []
    assert server.request("DELETE", f"/v1/sessions/{newer}").status_code == 404


def test_a_session_deleted_in_mid_flow_does_not_come_back(server):
    session = new_id()
    with server.speak(session, "target=de") as socket, server.view(session) as viewer:
        for number in range(60):
            say(socket, final=f"This is the old sentence number {number}.")
        until(viewer, "captions", lambda event: event["language"] == "de")
        server.request("DELETE", f"/v1/sessions/{session}")
        assert close_of(viewer) == close_of(socket) == ("not_found", 4404)
    with server.speak(session, "target=de") as socket:
        say(socket, final="New.")
        events = finish(socket)
    assert texts(events) == ["New."] and len(texts(events, "de")) == 1


def test_status_and_metrics_agree(server):
    speak_in(server, new_id(), "Hello.")
    with server.view(new_id()) as viewer:
        until(viewer, "ready")
        eventually(lambda: server.get("/v1/status").json()["viewers"] == 1)
        status = server.get("/v1/status").json()
        families = text_string_to_metric_families(server.get("/metrics").text)
    values = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert [worker["partitions"] for worker in status["workers"]["translator"]] == [16]
    assert values["decalage_workers", "segmenter"] == values["decalage_viewers",] == 1
    assert values["decalage_sessions",] == status["sessions"]
    assert ("decalage_backlog_entries", "translator") in values
    assert values["decalage_latency_seconds", "0.95", "first_caption"] > 0
