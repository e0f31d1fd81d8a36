import json
from pathlib import Path

from redis import Redis

from harness import Server, eventually, finish, texts, until


def test_a_session_stored_in_format_1_carries_on(redis_url, tmp_path):
    """The file holds Redis commands that rebuild a talk stopped in mid-sentence. Never edit it."""
    with Redis.from_url(redis_url) as redis:
        for line in (Path(__file__).parent / "format-1.jsonl").read_text("utf-8").splitlines():
            redis.execute_command(*json.loads(line))
    with Server(tmp_path, f"--redis={redis_url}") as server:
        (listed,) = eventually(lambda: server.get("/v1/sessions").json()["sessions"])
        assert (listed["id"], listed["targets"], listed["finished"]) == ("talk", ["de"], None)
        with server.speak("talk", "target=de&stream=mic") as socket:
            assert until(socket, "ready")[0]["seq"] == 2
            events = finish(socket)
        assert texts(events) == ["Good morning.", "The house is small."]
        stored, made = texts(events, "de")
        assert stored == "Guten Morgen." and made.startswith("Das Haus ist ")
        assert server.get("/v1/sessions/talk/latency/words").json()["total"] == 6
        assert server.get("/v1/latency").json()["stages"]["first_caption"]["count"] == 6
