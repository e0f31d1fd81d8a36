"""How the pages are served, and to whom."""

import re
import signal
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from harness import COMMAND, ENVIRONMENT, PATIENCE_S, Server, eventually
from pages.browsing import shows, type_in

OPERATOR = "the-operators-own-secret-0123456789"


@pytest.mark.parametrize("path", ["", "speak", "view", "overlay", "edit", "dashboard"])
def test_a_page_may_load_only_from_its_server(server, path):
    headers = server.get(f"/{path}").raise_for_status().headers
    policy = headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert set(re.findall(r" ([^ ;]+)(?:;|$)", policy)) == {"'none'", "'self'", "'script'"}
    assert ("frame-ancestors" in policy) != (path in ("view", "overlay"))
    assert headers["referrer-policy"] == "no-referrer"


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/static/nothing.js", 404),
        ("/static/..%2Fpages.py", 404),
        ("/v1/qr.svg", 400),
        (f"/v1/qr.svg?text={'é' * 501}", 400),
        ("/v1/dashboard?session=nobody", 404),
        ("/v1/dashboard?since=nan", 400),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_request_is_refused(server, path, status):
    response = server.get(path)
    assert (response.status_code, response.json()["type"]) == (status, "error")


def test_each_link_carries_no_more_than_its_page_needs(tmp_path, visit):
    with Server(tmp_path, f"--token={OPERATOR}") as server:
        index = visit(f"{server.url}/?room=hall&token={OPERATOR}")
        expect(index.locator("a[href]")).to_have_count(5)
        speak, view, overlay, edit, dashboard = (
            anchor.get_attribute("href") for anchor in index.get_by_role("link").all()
        )
        assert OPERATOR not in speak + view + overlay
        speaker, viewer = visit(speak), visit(view)
        expect(speaker.locator("#link")).to_have_attribute("href", view)
        assert speaker.locator("#qr").evaluate("image => image.decode().then(() => true)")
        type_in(speaker, "Good morning. Thank you.")
        shows(viewer, ["Good morning.", "Thank you."])
        visit(edit).get_by_label("Hide sentence 2").click()
        shows(viewer, ["Good morning."])
        expect(visit(f"{overlay}&hold=600").locator("p")).to_have_text(["Good morning."])
        operator = visit(dashboard)
        operator.get_by_role("link", name="hall-").click()
        export = operator.get_by_role("link", name="txt").first.get_attribute("href")
        assert OPERATOR not in export and httpx.get(export).text == "Good morning.\n"

        elsewhere = visit(view.replace("room=hall", "room=other"))
        expect(elsewhere.get_by_role("alert")).to_contain_text("token for room hall")
        for page in ("edit", "dashboard", "v1/dashboard"):
            assert httpx.get(view.replace("/view?", f"/{page}?")).status_code == 403
        assert server.get("/view?room=hall").status_code == 401


def test_the_demos_addresses_show_its_talk(tmp_path, visit):
    log = tmp_path / "log"
    command = [*COMMAND, "demo", "--speed=0", "--stay"]
    with log.open("w") as file:
        demo = subprocess.Popen(command, stdout=file, stderr=file, env=ENVIRONMENT)
    try:
        eventually(lambda: "until Ctrl-C" in log.read_text() or demo.poll() is not None)
        addresses = re.findall(r"http://\S+", log.read_text())
        view, overlay, dashboard, speak = map(visit, addresses)
        expect(view.locator(".original").last).to_contain_text("very much")
        expect(dashboard.locator("#waterfall th").last).to_have_text("much")
        expect(speak.locator("#qr")).to_be_visible()
        assert overlay.locator("main").inner_html() == ""  # the talk was over before it opened
    finally:
        demo.send_signal(signal.SIGINT)
    assert demo.wait(PATIENCE_S) == 0
