import socket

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
        {"Via": "1.1 proxy"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ],
)
def test_without_a_token_other_sites_and_proxies_are_refused(server, headers):
    response = server.get("/v1/latency", headers=headers)
    assert (response.status_code, response.json()["code"]) == (403, "forbidden")


def test_a_socket_opens_from_our_own_origin_only(server):
    with pytest.raises(InvalidStatus, match="403"), server.speak("a", origin="https://example.org"):
        pass
    with server.speak(new_id(), origin=server.url.replace("127.0.0.1", "localhost")) as speaking:
        assert finish(speaking)[0]["type"] == "ready"


@pytest.mark.parametrize("command", [["serve"], ["ingest", "--redis=unix:///nowhere"]])
@pytest.mark.parametrize("flag", ["--host=0.0.0.0", "--public-url=https://example.org"])
def test_a_reachable_server_will_not_start_without_a_token(command, flag):
    result = run(*command, flag)
    assert result.returncode == 1
    assert "DECALAGE_TOKEN" in result.stderr


def test_a_proxy_that_adds_no_header_is_known_by_its_http_version(server):
    host, port = server.url.removeprefix("http://").split(":")
    with socket.create_connection((host, port)) as raw:
        raw.sendall(f"GET /v1/sessions HTTP/1.0\r\nHost: {host}:{port}\r\n\r\n".encode())
        assert b" 403 " in raw.recv(100)


def test_a_link_needs_no_token_on_loopback(server):
    link = server.request("POST", "/v1/tokens", json={"scope": "viewer", "room": "hall"}).json()
    assert link == {"token": None, "url": f"{server.url}/view?room=hall"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    flags = [f"--token={TOKEN}", "--public-url=https://example.org/captions/"]
    with Server(tmp_path_factory.mktemp("guarded"), *flags) as running:
        yield running
    # Neither a token nor a word of speech is logged.
    assert running.log.read_text().splitlines() == [
        f"Decalage is ready at {running.url} for https://example.org/captions/"
    ]


def ask(server, token, **body):
    return server.request("POST", f"/v1/tokens?token={token}", json=body)


def token_for(server, **body):
    return ask(server, TOKEN, **body).json()["token"]


def status(server, token, address):
    """What the token gets at `METHOD /path`, where the method WS opens a socket."""
    method, path = address.split()
    headers = {"Authorization": f"Bearer {token}"}
    if method != "WS":
        return server.request(method, path, headers=headers).status_code
    try:
        with server.socket(path, additional_headers=headers):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


def talk(server, path, token):
    with server.socket(f"{path}{'&' if '?' in path else '?'}token={token}") as speaking:
        say(speaking, final="A private matter.")
        return finish(speaking)[0]["session"]


def test_with_a_token_everything_but_health_and_static_files_needs_one(guarded):
    for path in (
        "/",
        "/v1/latency",
        "/metrics",
        "/openapi.json",
        "/v1/latency?token=é",
        "/static/",
    ):
        assert guarded.get(path).status_code == 401
    assert (
        guarded.get("/readyz").status_code == guarded.get("/static/index.html").status_code == 200
    )
    bearer = {"Authorization": f"Bearer {TOKEN}", "Host": "example.org", "Origin": "https://a.org"}
    assert guarded.get("/v1/latency", headers=bearer).headers["access-control-allow-origin"] == "*"
    assert status(guarded, "wrong", "WS /v1/sessions/talk/captions") == 401
    assert "token" in run("replay", "-", f"--url={guarded.url}", stdin="hi").stderr
    assert all(TOKEN not in " ".join(child.cmdline()) for child in guarded.children())


def test_each_scope_reaches_its_own_talk_and_nothing_else(guarded):
    speaker = token_for(guarded, scope="speaker", session="mine")
    link = ask(guarded, speaker, scope="viewer", session="mine").json()
    viewer = link["token"]
    assert link["url"] == f"https://example.org/captions/view?session=mine&token={viewer}"
    talk(guarded, "/v1/sessions/mine/hypotheses", speaker)
    talk(guarded, "/v1/sessions/other/hypotheses", TOKEN)

    own = ["WS /v1/sessions/{}/captions", "GET /v1/sessions/{}/transcript.srt"]
    own += ["GET /v1/sessions/{}/latency/words", "GET /v1/latency?session={}"]
    barred = [address.format("other") for address in own] + [
        "WS /v1/sessions/other/hypotheses",
        "WS /v1/sessions/mine/hypotheses?room=hall",
        "WS /v1/rooms/mine/captions",
        "GET /v1/latency?session=mine&session=other",
        "GET /v1/sessions/mine/set-aside",
        "PUT /v1/sessions/mine/sentences/0",
        "DELETE /v1/sessions/mine",
        "POST /v1/translate",
        *(f"GET {path}" for path in ("/v1/sessions", "/v1/status", "/v1/latency", "/metrics")),
    ]
    for token in (speaker, viewer):
        assert {status(guarded, token, address.format("mine")) for address in own} == {101, 200}
        assert [address for address in barred if status(guarded, token, address) != 403] == []
    assert status(guarded, viewer, "WS /v1/sessions/mine/hypotheses") == 403
    assert ask(guarded, viewer, scope="viewer", session="mine").status_code == 403
    assert ask(guarded, speaker, scope="speaker", session="mine").status_code == 403
    assert ask(guarded, speaker, scope="viewer", session="other").status_code == 403
    for edited in (viewer.replace("viewer", "speaker"), viewer.replace("mine", "other")):
        assert status(guarded, edited, "GET /v1/languages") == 401


def test_a_rooms_token_covers_its_talks_until_it_is_revoked(guarded):
    speaker, viewer = (token_for(guarded, scope=s, room="hall") for s in ("speaker", "viewer"))
    inside = talk(guarded, "/v1/rooms/hall/hypotheses", speaker)
    outside = talk(guarded, "/v1/rooms/annex/hypotheses", TOKEN)
    assert status(guarded, viewer, "WS /v1/rooms/hall/captions") == 101
    assert status(guarded, viewer, f"GET /v1/sessions/{inside}/transcript.txt") == 200
    assert status(guarded, viewer, f"GET /v1/sessions/{outside}/transcript.txt") == 403
    assert status(guarded, speaker, f"WS /v1/sessions/{inside}/hypotheses") == 101
    assert status(guarded, speaker, "WS /v1/sessions/unused/hypotheses?room=hall") == 403
    assert status(guarded, TOKEN, "DELETE /v1/rooms/hall/tokens") == 204
    assert token_for(guarded, scope="viewer", room="hall") != viewer
    assert status(guarded, viewer, "GET /v1/rooms/hall") == 401


def test_a_deleted_sessions_link_does_not_open_the_next_of_that_name(guarded):
    viewer = token_for(guarded, scope="viewer", session="reused")
    talk(guarded, "/v1/sessions/reused/hypotheses", TOKEN)
    assert status(guarded, TOKEN, "DELETE /v1/sessions/reused") == 204
    talk(guarded, "/v1/sessions/reused/hypotheses", TOKEN)
    assert status(guarded, viewer, "GET /v1/sessions/reused/transcript.txt") == 401
