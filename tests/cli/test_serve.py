import os
import signal
import sys
import time

import psutil
import pytest
from redis import Redis

from decalage.bus import keys
from harness import (
    PATIENCE_S,
    WORDS,
    Server,
    eventually,
    finals,
    finish,
    plain,
    run,
    say,
    until,
)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_behind(tmp_path, number):
    if number == signal.SIGKILL and sys.platform != "linux":
        pytest.skip("only Linux tells a child that its parent has died")
    with Server(tmp_path) as server:
        children = server.children()
        assert len(children) == 4
        server.process.send_signal(number)
        server.process.wait(PATIENCE_S)
        if number == signal.SIGKILL:
            eventually(lambda: all(map(is_gone, children)))
        assert all(map(is_gone, children))


def test_a_talk_outlives_the_death_of_each_process_and_a_restart(tmp_path):
    with Server(tmp_path) as server, server.speak("talk", "target=de&stream=mic") as socket:
        names = {10: "segmenter", 20: "redis-server", 30: "translator"}
        victims = {seq: server.child(name) for seq, name in names.items()}
        for seq, word in enumerate(WORDS[:40]):
            say(socket, seq=seq, final=word, partial=WORDS[seq + 1])
            until(socket, "ack")
            if seq in victims:
                victims[seq].kill()
        until(socket, "captions", lambda event: finals([event], "de"))
        server.child("ingest").kill()
        eventually(lambda: server.get("/readyz").is_success)
    with Server(tmp_path) as server, server.speak("talk", "target=de&stream=mic") as socket:
        assert until(socket, "ready")[0]["seq"] == 39
        for seq, word in list(enumerate(WORDS))[35:]:
            say(socket, seq=seq, final=word)
        events = finish(socket)
    assert plain(sentence["text"] for sentence in finals(events, "en")) == WORDS
    assert [s["index"] for s in finals(events, "de")] == [s["index"] for s in finals(events, "en")]


def test_sigterm_drains_what_was_acknowledged(tmp_path, redis_url):
    with Server(tmp_path, f"--redis={redis_url}") as server:
        with server.speak("talk", "target=de") as socket:
            say(socket, final=" ".join(WORDS * 5))
            say(socket, type="end", seq=1)
            until(socket, "ack")
        server.process.terminate()
        assert server.process.wait(PATIENCE_S) == 0
    with Redis.from_url(redis_url) as redis:
        assert redis.lindex(keys.log("talk"), -1) == b'{"type":"done"}'


def test_timings_are_right_on_hosts_whose_clocks_are_wrong(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys, time\n"
        "skew = {'ingest': -3600, 'segmenter': 86400}.get(sys.orig_argv[3], 7200)\n"
        "wall, steady = time.time, time.monotonic\n"
        "time.time, time.monotonic = lambda: wall() + skew, lambda: steady() + abs(skew)\n"
    )
    path = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    with Server(tmp_path, PYTHONPATH=path) as server:
        before = time.time()
        with server.speak("talk", "target=de") as socket:
            say(socket, final="Good morning.")
            finish(socket)
        after = time.time()
        words = server.get("/v1/sessions/talk/latency/words").json()["words"]
    assert len(words) == 2
    for word in words:
        ms = word["stages_ms"]
        assert before < word["arrived"] < word["arrived"] + ms["final_caption"] / 1000 < after
        assert max(ms.values()) == ms["final_caption"]


def test_a_redis_of_ones_own_and_no_torch_in_any_service(tmp_path, redis_url):
    with Server(tmp_path, f"--redis={redis_url}") as server:
        result = run("replay", "-", "--to=de", f"--url={server.url}", stdin="thank you")
        assert "dank" in result.stdout.lower()
        assert len(server.children()) == 3
        if sys.platform == "linux":
            mapped = [area.path for child in server.children() for area in child.memory_maps()]
            assert not any("libtorch" in path for path in mapped)


def test_what_stops_a_start_is_named(server, tmp_path):
    port = server.url.rpartition(":")[2]
    faults = {
        f"--port={port}": "cannot listen",
        f"--data-dir={server.log.parent}": "another server is using",
        f"--redis=unix://{tmp_path}/none": "cannot use Redis",
        f"--model={tmp_path}": "has no config.json",
        f"--punctuator=de={tmp_path}": "holds no punctuator",
    }
    for flag, cause in faults.items():
        result = run("serve", "--port=0", f"--data-dir={tmp_path}/data", flag)
        assert result.returncode == 1
        assert cause in result.stderr and "Traceback" not in result.stderr
