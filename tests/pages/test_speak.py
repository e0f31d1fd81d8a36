"""The speaker's page, and the JavaScript client beneath it."""

import io
import json
import random
from pathlib import Path

import pytest
import segno
from playwright.sync_api import expect

from harness import eventually, new_id, plain
from pages.browsing import MARKUP, has_state, shows, type_in

RECOGNISER = Path(__file__).with_name("recogniser.js")
ANDROID = "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 Chrome/140.0.0.0 Mobile"


def hear(page, *results):
    page.evaluate("results => recogniser.hear(results)", results)


def end_talk(page):
    page.get_by_role("button", name="End the talk").click()
    has_state(page, "Ended")


def talks_of(server, room):
    return server.get(f"/v1/rooms/{room}").json()["sessions"]


def test_typed_words_reach_the_audiences_link(server, visit):
    page = visit(f"{server.url}/speak")
    expect(page.get_by_text("may send the audio to the browser's vendor")).to_be_visible()
    expect(page.locator("#link")).to_contain_text("/view?session=")
    address = page.locator("#link").get_attribute("href")
    code = io.BytesIO()
    segno.make_qr(address).save(code, kind="svg", light="white", omitsize=True)
    assert page.request.get(page.locator("#qr").get_attribute("src")).body() == code.getvalue()
    assert page.locator("#qr").evaluate("image => image.decode().then(() => true)")

    viewer = visit(address)
    page.get_by_label("Type what is said").press_sequentially("Good morning every")
    expect(viewer.locator(".draft").last).to_contain_text("morning", ignore_case=True)
    assert "ever" not in viewer.locator(".sentences").inner_text()
    type_in(page, MARKUP)
    expect(page.locator(".original")).to_have_text([MARKUP])
    page.reload()
    page.get_by_label("Type what is said").fill("Thank you.")
    end_talk(page)
    shows(viewer, [MARKUP, "Thank you."])
    type_in(page, "Too late.")
    expect(page.locator("#problem")).to_contain_text("has ended")
    expect(page.get_by_label("Type what is said")).to_have_value("Too late.")


def test_settings_reach_the_server_and_a_room_takes_talk_after_talk(server, visit):
    room, sent = new_id(), []
    page = visit(f"{server.url}/speak")

    def listen(socket):
        if "/hypotheses" in socket.url:
            sent.append(socket.url)
            socket.on("framesent", lambda frame: sent.append(json.loads(frame)))

    page.on("websocket", listen)
    page.get_by_label("French", exact=True).check()
    page.get_by_label("Room").fill(room)
    page.get_by_label("Steadiness").fill("4")
    page.get_by_label("Glossary").fill("Ada\n\ncurve = Kurve")
    type_in(page, "Look at the curve.")
    expect(page.locator("#problem")).to_contain_text("Glossary, line 3")
    page.get_by_label("Glossary").fill(" Ada \n\ncurve = DE: Kurve; fr: courbe\nbox\tde: Kiste")
    type_in(page, "Look at the curve.")
    expect(page.locator(".original")).to_have_text(["Look at the curve."])
    expect(page.locator("#link")).to_contain_text(f"/view?room={room}")
    assert "target=de&target=fr&steadiness=4" in sent[0]
    assert sent[1]["glossary"] == [
        {"source": "Ada"},
        {"source": "curve", "de": "Kurve", "fr": "courbe"},
        {"source": "box", "de": "Kiste"},
    ]
    page.get_by_label("German", exact=True).uncheck()
    end_talk(page)

    page.get_by_label("Spoken language").select_option("de-DE")
    type_in(page, "Guten Morgen.")
    shows(page, ["Guten Morgen."])
    sessions = [server.get(f"/v1/sessions/{talk}").json() for talk in talks_of(server, room)]
    assert (sessions[0]["source"], sessions[0]["targets"]) == ("en", ["fr"])
    assert [session["source"] for session in sessions] == ["en", "de"]


def test_a_glossary_is_read_as_meant_or_refused(server, visit):
    page = visit(f"{server.url}/")
    read = """async (text) => {
      const { readGlossary } = await import("./static/glossary.js");
      try { return readGlossary(text, ["de"], ["de", "fr"]); }
      catch (error) { return error.message; }
    }"""
    for text in (
        "curve = Kurve",
        "\ufeff curve=DE-at : Kurve; \r\n\r\n",
        "curve\tKurve\t",
        "\ufeffSource\tFR\tde\r\ncurve\t\tKurve\r\n",
    ):
        assert page.evaluate(read, text) == [{"source": "curve", "de": "Kurve"}], text
    for text, cause in [
        ("source,de\ncurve,Kurve", "line 1: paste a table"),
        ("Ada\ncurve\tKurve\tcourbe", "line 2: name each language"),
        ("AI = KI: künstliche Intelligenz", "does not translate into “KI”"),
        ("= Kurve", "needs a word"),
    ]:
        assert cause in page.evaluate(read, text)


def test_a_spare_laptop_takes_over_with_the_talks_languages(server, visit):
    room = new_id()
    first = visit(f"{server.url}/speak?room={room}&target=fr,ro", RECOGNISER)
    first.get_by_role("button", name="Start the microphone").click()
    hear(first, ["Good morning.", True])
    spare = visit(f"{server.url}/speak?room={room}")
    expect(spare.locator(".original")).to_have_text(["Good morning."])
    type_in(spare, "Thank you.")
    expect(first.locator("#problem")).to_contain_text("taken over")
    expect(first.get_by_role("button", name="Start the microphone")).to_be_visible()
    end_talk(spare)
    (session,) = talks_of(server, room)
    assert server.transcript(session) == ["Good morning.", "Thank you."]
    assert [len(server.transcript(session, target)) for target in ("fr", "ro")] == [2, 2]


@pytest.mark.parametrize(
    ("source", "text", "cause"),
    [("no such", "These words matter.", "not a language tag"), ("en", "w" * 1001, "at most 1000")],
    ids=["connection", "message"],
)
def test_refused_words_go_back_to_the_keyboard(server, visit, source, text, cause):
    page = visit(f"{server.url}/speak?source={source}")
    type_in(page, text)
    expect(page.locator("#problem")).to_contain_text(cause)
    expect(page.get_by_label("Type what is said")).to_have_value(text)


def test_the_microphones_words_come_once_through_restarts_and_outages(server, relay, visit):
    session = new_id()
    page = visit(f"{relay.url}/speak?session={session}&source=en-GB&target=none", RECOGNISER)
    page.get_by_role("button", name="Start the microphone").click()
    assert page.evaluate("recogniser.lang") == "en-GB"
    hear(page, ["good mourn", False], ["ing all", False])
    expect(page.locator(".sentences")).to_contain_text("mourning", ignore_case=True)
    hear(page, ["good morning", True], [" every", False], [" one", False])
    relay.cut()
    hear(page, ["good morning", True])
    hear(page, ["good morning", True], [" everyone", True], [" how are", False])
    page.evaluate("recogniser.end('network')")
    expect(page.locator("#microphone-problem")).to_contain_text("tried again")
    eventually(lambda: page.evaluate("!!recogniser"))
    hear(page, ["you", True], [" to", False])
    page.evaluate("recogniser.lastWords = [['you', true], [' today', true]]")
    page.get_by_role("button", name="End the talk").click()
    relay.mend()
    has_state(page, "Ended")
    assert " ".join(plain(server.transcript(session))) == "good morning everyone how are you today"


def test_androids_repeated_finals_come_once(server, visit):
    session = new_id()
    page = visit(f"{server.url}/speak?session={session}", RECOGNISER, user_agent=ANDROID)
    page.get_by_role("button", name="Start the microphone").click()
    for utterance in (["", "too", "two cups", "two cups please", "two cups please"], ["yes"] * 2):
        for count in range(len(utterance)):
            hear(page, *([text, True] for text in utterance[: count + 1]))
        page.evaluate("recogniser.end()")
    end_talk(page)
    assert plain(server.transcript(session)) == ["two", "cups", "please", "yes"]


def test_a_forbidden_microphone_says_so_and_leaves_the_keyboard(server, visit):
    page = visit(f"{server.url}/speak", RECOGNISER)
    page.get_by_role("button", name="Start the microphone").click()
    page.evaluate("recogniser.end('not-allowed')")
    expect(page.locator("#microphone-problem")).to_contain_text("may not use the microphone")
    expect(page.get_by_label("Type what is said")).to_be_enabled()
    assert page.evaluate("recogniser") is None


@pytest.mark.parametrize("seed", range(2))
def test_the_client_loses_and_doubles_nothing_however_the_network_fails(server, relay, visit, seed):
    rng, room = random.Random(seed), new_id()
    page = visit(f"{relay.url}/")
    page.evaluate(
        """async (room) => {
          const { Speaker, Viewer } = await import("./static/decalage.js");
          window.clients = [new Viewer({ room }), (window.talk = new Speaker({ room }))];
          window.read = [[], []];
          clients.forEach((client, i) => client.on("captions", ({ sentences }) => {
            read[i].push(...sentences.filter((each) => each.final).map((each) => each.text));
          }));
          await new Promise((resolve) => clients[0].on("ready", resolve));
        }""",
        room,
    )
    said = [f"This is sentence number {i}." for i in range(40)]
    for sentence in said:
        page.evaluate("partial => talk.send({ partial })", sentence[: rng.randrange(4, 12)])
        page.evaluate("final => talk.send({ final })", sentence)
        page.wait_for_timeout(rng.randrange(30))
        relay.loses_replies |= rng.random() < 0.3
        if rng.random() < 0.3:
            relay.cut()
            relay.mend()
            page.evaluate("dispatchEvent(new Event('online'))")
    page.evaluate("talk.end()")
    page.wait_for_timeout(50)
    relay.cut()
    relay.mend()
    eventually(lambda: page.evaluate("clients.every((client) => client.done)"))
    (session,) = talks_of(server, room)
    assert server.transcript(session) == said
    assert page.evaluate("read") == [said, said]
    assert page.evaluate("talk.unsent") == []
