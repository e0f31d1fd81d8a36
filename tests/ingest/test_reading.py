import json

import pytest

from decalage.bus.log import Page
from decalage.ingest.feed import Position
from decalage.protocol.events import Captions, Sentence
from harness import SPEECH, WORDS, finals, finish, new_id, say, until


@pytest.fixture(scope="module")
def finished(server):
    session = new_id()
    with server.speak(session, "target=de&target=ro") as socket:
        for i, word in enumerate(SPEECH.split()):
            say(socket, final=word, start=i / 1000, end=(i + 1) / 1000)
            if word.endswith("."):
                until(socket, "captions", lambda event: finals([event], "de"))
        finish(socket)
    return session


def test_a_viewer_may_come_first_and_gets_only_its_language(server):
    session = new_id()
    with server.view(session, "language=de-AT") as viewer:
        assert until(viewer, "ready")[0]["source"] is None
        with server.speak(session, "target=de&target=fr") as socket:
            say(socket, final="thank you")
            finish(socket)
        events = until(viewer, "done")
    assert {event["language"] for event in events[:-1]} == {"de"}
    assert [sentence["index"] for sentence in finals(events, "de")] == [0]


def test_a_late_viewer_gets_the_finals_and_the_current_tail_only(server):
    session = new_id()
    with server.speak(session) as socket:
        for partial in ("Then", "Then we", "Then we left"):
            say(socket, final="It rained." if partial == "Then" else "", partial=partial)
            until(socket, "captions")
        with server.view(session) as viewer:
            sentences = until(viewer, "captions")[-1]["sentences"]
    assert [(s["text"], s["final"]) for s in sentences] == [
        ("It rained.", True),
        ("Then we left", False),
    ]


def test_resuming_from_any_cursor_gives_no_gap_and_no_repeat(server, finished):
    with server.view(finished) as viewer:
        events = until(viewer, "done")
    assert len(events) > 10
    for cut in range(2, len(events)):
        with server.view(finished, f"after={events[cut - 1]['cursor']}") as viewer:
            joined = events[:cut] + until(viewer, "done")
        for language in ("en", "de", "ro"):
            assert finals(joined, language) == finals(events, language)


def test_a_tail_waits_for_the_last_page():
    def captions(index, final):
        sentence = Sentence(index=index, text="", final=final, words=1, start=0, end=0)
        return Captions(language="en", sentences=[sentence])

    position, tails = Position(0, None), [captions(2, False)]
    pages = [Page("talk", index, [captions(index, True)], 2, tails, "") for index in (0, 1)]
    events = [json.loads(frame) for page in pages for frame in position.advance(page)]
    assert [[s["index"] for s in event["sentences"]] for event in events] == [[0], [1, 2]]


def test_latency_counts_each_word_once_a_target(server, finished):
    for query in ("", "&window=3600"):
        stages = server.get(f"/v1/latency?session={finished}{query}").json()["stages"]
        assert {stage["count"] for stage in stages.values()} == {2 * len(WORDS)}
    for name in ("ingest", "segmenter", "first_pass", "second_pass"):
        assert {name, f"{name}.waiting", f"{name}.queueing", f"{name}.computing"} <= stages.keys()
    assert {"first_caption", "visible", "final_caption", "recogniser"} <= stages.keys()
    assert server.get("/v1/latency").json()["stages"]["visible"]["count"] >= 2 * len(WORDS)


def test_each_words_stages_add_up(server, finished):
    words, offset = [], 0
    while offset is not None:
        page = server.get(f"/v1/sessions/{finished}/latency/words?limit=25&offset={offset}").json()
        words, offset = words + page["words"], page["next"]
    german = [(word["position"], word["word"]) for word in words if word["language"] == "de"]
    assert german == list(enumerate(SPEECH.split()))
    for ms in (word["stages_ms"] for word in words):
        first = ms["ingest"] + ms["segmenter_draft"] + ms["first_pass"]
        assert ms["first_caption"] == pytest.approx(first, abs=0.01)
        last = ms["ingest"] + ms["segmenter"] + ms["second_pass"]
        assert ms["final_caption"] == pytest.approx(last, abs=0.01)
        assert 0 < ms["first_caption"] <= ms["visible"] <= ms["final_caption"]


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/v1/sessions/{}/transcript.txt?language=fr", 404, "it has en"),
        ("/v1/sessions/{}/transcript.pdf", 400, "txt, json"),
        ("/v1/sessions/nobody/latency/words", 404, "no session nobody"),
        ("/v1/latency?window=-1", 400, "window"),
        ("/v1/latency?window=nan", 400, "window"),
        ("/v1/latency?session=a*", 400, "1 to 64"),
    ],
)
def test_a_bad_request_names_its_cause(server, finished, path, status, cause):
    response = server.get(path.format(finished))
    assert response.status_code == status
    assert cause in response.json()["message"]


def test_languages_health_and_openapi(server):
    assert [pair["target"] for pair in server.get("/v1/languages").json()["pairs"]] == [
        "de",
        "fr",
        "ro",
    ]
    assert server.get("/healthz").status_code == 200
    assert server.get("/readyz").json()["workers"] == {"segmenter": 1, "translator": 1}
    assert "/v1/latency" in server.get("/openapi.json").json()["paths"]
