from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from redis import Redis

from decalage.bus import keys
from harness import SPEECH, WORDS, eventually, finals, keys_naming, new_id, plain, run, say, until


def post(server, route, **body):
    return server.request("POST", f"/v1/{route}", json=body)


def test_a_text_is_punctuated_as_the_command_does_it_and_leaves_nothing(server):
    text, timed = " ".join(WORDS * 15), server.get("/v1/latency").json()
    answer = post(server, "punctuate", text=text).json()
    assert plain(answer["sentences"]) == WORDS * 15
    assert len(answer["sentences"]) == pytest.approx(
        len(run("punctuate", "-", stdin=text).stdout.splitlines()), abs=3
    )
    assert post(server, "punctuate", text=" ").json() == {"text": "", "sentences": []}
    assert keys_naming(server, "~") == []
    counted = server.get("/v1/latency").json()["stages"].get("ingest", {"count": 0})["count"]
    assert counted - timed["stages"].get("ingest", {"count": 0})["count"] < len(WORDS) * 15


def test_a_translation_keeps_the_texts_shape(server):
    text = "\ufeffThe house is small. The dog is old.\r\n\r\nThe water is cold.\r\n"
    answer = post(server, "translate", text=text, target="de-AT").json()
    first, second, third = (sentence["text"] for sentence in answer["sentences"])
    assert answer["text"] == f"{first} {second}\n\n{third}\n"
    assert "Haus" in first and "Hund" in second and "Wasser" in third
    assert {sentence["pass"] for sentence in answer["sentences"]} <= {1, 2}
    cue = "1\n00:00:01,000 --> 00:00:03,000\nThe house is small.\n"
    subtitles = post(server, "translate", text=cue, target="de").json()["text"]
    assert "00:00:01,000 --> 00:00:03,000" in subtitles and "Haus" in subtitles
    assert post(server, "translate", text="", target="de").json() == {"text": "", "sentences": []}
    assert keys_naming(server, "~") == []


def test_a_glossary_holds_in_both_routes(server):
    glossary = [{"source": "eCurve", "de": "Zetabogen"}]
    punctuated = post(
        server, "punctuate", text="look at the ecurve again", glossary=glossary
    ).json()
    assert "eCurve" in punctuated["text"]
    translated = post(server, "translate", text=punctuated["text"], target="de", glossary=glossary)
    assert "Zetabogen" in translated.json()["text"]


def test_a_live_talk_overtakes_a_long_text_which_goes_when_its_client_does(server):
    body = {"text": "\n".join(f"{n}: {SPEECH}" for n in range(700)), "target": "de"}
    with server.speak(new_id(), "target=de") as socket, ThreadPoolExecutor() as pool:
        until(socket, "ready")
        request = pool.submit(httpx.post, f"{server.url}/v1/translate", json=body, timeout=2)
        eventually(lambda: keys_naming(server, "~"))
        say(socket, final="The house is small.")
        until(socket, "captions", lambda event: finals([event], "de"))
        with pytest.raises(httpx.ReadTimeout):
            request.result()
    eventually(lambda: not keys_naming(server, "~"))


def test_a_text_left_by_a_replica_that_died_is_swept_away(server):
    with Redis.from_url(server.redis_url) as redis:
        redis.hset(keys.settings("~left"), "connection", "gone")
        redis.rpush(keys.log("~left"), "{}")
        redis.zadd(keys.TEXTS, {"~left": 0})
    eventually(lambda: not keys_naming(server, "~"))


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"text": "Hi."}, 400, "target"),
        ({"text": "Hi.", "to": "de", "target": "de"}, 400, "to: Extra"),
        ({"text": "Hi.", "target": "ja"}, 400, "en to de"),
        ({"text": "Hi.", "target": "en"}, 400, "both en"),
        ({"text": "a" * 1001, "target": "de"}, 400, "1000 characters"),
        ({"text": "a " * 1001, "target": "de"}, 413, "2000 characters"),
        ({"text": "No!\n" * 5001, "target": "de"}, 413, "5000 sentences"),
        ({"text": "a " * 100_001, "target": "de"}, 400, "200000 characters"),
    ],
)
def test_a_bad_text_names_its_cause(server, body, status, cause):
    response = post(server, "translate", **body)
    assert response.status_code == status and cause in response.json()["message"]
