import pytest
from websockets.exceptions import InvalidStatus

from harness import Server, finish, new_id, run, say

TOKEN = "correct-horse"


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "example.org"},
        {"Host": "localhost.example.org:8000"},
        {"X-Forwarded-For": "203.0.113.9"},
    ],
)
def test_without_a_token_other_sites_and_proxies_are_refused(server, headers):
    response = server.get("/v1/latency", headers=headers)
    assert (response.status_code, response.json()["code"]) == (403, "forbidden")


def test_a_socket_opens_from_our_own_origin_only(server):
    with pytest.raises(InvalidStatus, match="403"), server.speak("a", origin="https://example.org"):
        pass
    with server.speak(new_id(), origin=server.url.replace("127.0.0.1", "localhost")) as socket:
        assert finish(socket)[0]["type"] == "ready"


@pytest.mark.parametrize("command", [["serve"], ["ingest", "--redis=unix:///nowhere"]])
@pytest.mark.parametrize("flag", ["--host=0.0.0.0", "--public-url=https://example.org"])
def test_a_reachable_server_will_not_start_without_a_token(command, flag):
    result = run(*command, flag)
    assert result.returncode == 1
    assert "DECALAGE_TOKEN" in result.stderr


def test_with_a_token_everything_but_health_needs_it(tmp_path):
    with Server(tmp_path, f"--token={TOKEN}") as server:
        for path in ("/v1/latency", "/v1/languages", "/openapi.json", "/v1/latency?token=é"):
            assert server.get(path).status_code == 401
        assert server.get("/readyz").status_code == 200
        bearer = {"Authorization": f"Bearer {TOKEN}", "Host": "example.org"}
        assert server.get("/v1/latency", headers=bearer).status_code == 200
        with pytest.raises(InvalidStatus, match="401"), server.view("talk", "token=wrong"):
            pass
        with server.speak("talk", f"token={TOKEN}") as socket:
            say(socket, final="a private matter")
            finish(socket)
        assert "token" in run("replay", "-", f"--url={server.url}", stdin="hi").stderr
        assert all(TOKEN not in " ".join(child.cmdline()) for child in server.children())
    assert server.log.read_text().splitlines() == [f"Decalage is ready at {server.url}"]
