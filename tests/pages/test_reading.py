"""The viewer, the overlay and the page that corrects them."""

import re

import pytest
from playwright.sync_api import expect

from harness import eventually, finish, new_id, say, texts, until
from pages.browsing import MARKUP, has_state, in_room, shows

PHONE = {"viewport": {"width": 360, "height": 640}}
TALK = ["Good morning, everyone.", "This is a secret.", "Thank you very much."]


def numbered(start, stop):
    return [f"This is sentence number {i}." for i in range(start, stop)]


def test_a_viewer_who_comes_first_sees_drafts_dimmed_and_hears_only_finals(server, visit):
    session = new_id()
    page = visit(f"{server.url}/view?session={session}", **PHONE)
    has_state(page, "Waiting")
    with server.speak(session) as talk:
        say(talk, final=TALK[0], partial="This is a")
        shows(page, TALK[:1])
        has_state(page, "Live")
        expect(page.locator(".draft")).to_contain_text("This is a")
        colours = page.locator(".text").evaluate_all("ps => ps.map(p => getComputedStyle(p).color)")
        assert len(set(colours)) == 2
        expect(page.locator("[aria-live]")).to_have_text(TALK[0])
        assert "This is a" not in page.locator("body").aria_snapshot()
        say(talk, final=TALK[1])
        finish(talk)
    shows(page, TALK[:2])
    has_state(page, "Ended")


def test_a_viewer_chooses_language_and_looks_and_a_reload_keeps_them(server, visit):
    session = new_id()
    with server.speak(session, "target=de&target=fr") as talk:
        say(talk, final=" ".join(TALK))
        events = finish(talk)
    page = visit(f"{server.url}/view?session={session}", locale="fr-CA")
    shows(page, texts(events, "fr"))
    page.get_by_label("Language").select_option(label="Deutsch")
    shows(page, texts(events, "de"))
    size = page.locator(".text").first.evaluate("p => parseFloat(getComputedStyle(p).fontSize)")
    page.get_by_role("button", name="Settings").click()
    page.get_by_label("Show the original too").check()
    page.get_by_label("Dark").check()
    page.get_by_label("Text size").fill("2")
    for _ in range(2):
        shows(page, texts(events, "de"))
        expect(page.locator(".original[lang=en]")).to_have_text(TALK)
        expect(page.locator("html")).to_have_css("color-scheme", "dark")
        expect(page.locator(".text[lang=de]").first).to_have_css("font-size", f"{2 * size:g}px")
        page.reload()


@pytest.mark.parametrize(
    ("source", "text", "direction"),
    [
        ("en", MARKUP, "ltr"),
        ("he", "Decalage היא תוכנה לתרגום.", "rtl"),
        ("zh", "大家早上好，欢迎来到今天的会议，我想谈一谈同声传译。", "ltr"),
        ("en", f"Go to {'w' * 200} now.", "ltr"),
    ],
)
def test_any_text_stays_text_and_fits_the_screen(server, visit, source, text, direction):
    session = new_id()
    with server.speak(session, f"source={source}") as talk:
        say(talk, final=text, speaker="<i>Anna</i>")
        for name in ("view", "edit", "overlay"):
            page = visit(f"{server.url}/{name}?session={session}&hold=600", **PHONE)
            shown = page.locator(f"main p[lang={source}]")
            expect(shown).to_have_text(text)
            expect(shown).to_have_css("direction", direction)
            assert page.locator("main :is(img, b, i)").count() == 0
            assert shown.evaluate("p => p.scrollWidth <= p.clientWidth && p.clientWidth <= 360")


def test_a_viewer_loses_and_doubles_nothing_across_outages(server, relay, visit):
    room = new_id()
    with in_room(server, room) as talk:
        page = visit(f"{relay.url}/view?room={room}")
        say(talk, final=TALK[0], partial="This draft")
        shows(page, TALK[:1])
        first = page.locator(".text").first.element_handle()
        relay.cut()
        say(talk, final=" ".join(TALK[1:]))
        has_state(page, "Reconnecting")
        relay.mend()
        shows(page, TALK)
        has_state(page, "Live")
        assert first.evaluate("p => p.isConnected") and page.locator(".draft").count() == 0
        relay.cut()
        finish(talk)
    with in_room(server, room) as talk:
        say(talk, final="This is the next talk.")
        relay.mend()
        shows(page, ["This is the next talk."])


def test_a_socket_that_falls_silent_is_replaced(server, relay, visit):
    session = new_id()
    with server.speak(session) as talk:
        page = visit("about:blank")
        page.clock.install()
        page.goto(f"{relay.url}/view?session={session}")
        say(talk, final=TALK[0])
        shows(page, TALK[:1])
        relay.loses_replies = True
        say(talk, final=TALK[1])
        eventually(lambda: TALK[1].encode() in relay.lost)
        relay.mend()
        page.clock.fast_forward(30_000)
        shows(page, TALK[:2])


def test_one_address_follows_a_rooms_talks_whatever_their_languages(server, visit):
    room = new_id()
    viewer, overlay = (
        visit(f"{server.url}/{name}?room={room}&language=de&hold=600")
        for name in ("view", "overlay")
    )
    for page in (viewer, overlay):
        page.wait_for_load_state("networkidle")
    for query, said, shown in [
        ("target=de", "Good morning.", "de"),
        ("source=fr", "Bonjour à tous.", "fr"),
        ("target=fr&target=de", "Thank you.", "de"),
    ]:
        with in_room(server, room, query) as talk:
            say(talk, final=said)
            events = finish(talk)
        shows(viewer, texts(events, shown))
        has_state(viewer, "Ended")
        expect(overlay.locator("p").last).to_have_text(texts(events, shown)[-1])
        transcript = viewer.locator("#transcript").get_attribute("href")
        assert viewer.request.get(transcript).text().splitlines() == texts(events, shown)


def test_a_long_talk_is_bounded_and_a_reader_who_scrolls_back_is_left_there(server, visit):
    session = new_id()
    with server.speak(session) as talk:
        say(talk, final=" ".join(numbered(0, 620)))
        until(talk, "captions", lambda event: numbered(619, 620)[0] in texts([event]))
        page = visit(f"{server.url}/view?session={session}", **PHONE)
        shows(page, numbered(120, 620))
        expect(page.locator(".text").last).to_be_in_viewport()
        assert page.locator("[aria-live] p").count() <= 3
        earlier = page.get_by_text("number 300.")
        earlier.scroll_into_view_if_needed()
        say(talk, final=" ".join(numbered(620, 660)))
        shows(page, numbered(160, 660))
        expect(earlier).to_be_in_viewport()
        page.get_by_role("button", name="Back to live").click()
        expect(page.locator(".text").last).to_be_in_viewport()


def test_a_late_viewer_reads_only_the_end_of_a_long_talk(server, visit):
    room, said = new_id(), numbered(0, 30)
    with in_room(server, room) as talk:
        for sentence in said:
            say(talk, final=sentence)
            until(talk, "captions", lambda event, last=sentence: last in texts([event]))
        page, frames = visit("about:blank"), []
        page.on("websocket", lambda socket: socket.on("framereceived", lambda f: frames.append(f)))
        page.goto(f"{server.url}/overlay?room={room}&hold=600")
        expect(page.locator("main")).to_contain_text(said[-1])
        assert said[20] in "".join(frames) and said[10] not in "".join(frames)


def test_the_overlay_is_two_transparent_lines_that_clear_after_a_pause(server, visit):
    session = new_id()
    page = visit("about:blank")
    page.clock.install()
    with server.speak(session) as talk:
        page.goto(f"{server.url}/overlay?session={session}&hold=600")
        say(talk, final=f"{TALK[0]} {'Here are some more words, ' * 6}and that is all.")
        expect(page.locator("p").last).to_contain_text("that is all.")
        lines = page.locator("main")
        ratio = "main => main.clientHeight / parseFloat(getComputedStyle(main).lineHeight)"
        assert lines.evaluate(ratio) == pytest.approx(2, abs=0.05)
        for tag in ("html", "body", "main"):
            expect(page.locator(tag)).to_have_css("background-color", "rgba(0, 0, 0, 0)")
        expect(page.locator("p").first).not_to_be_in_viewport()
        page.clock.fast_forward(601_000)
        expect(lines).to_be_empty()
        say(talk, final=TALK[2])
        expect(page.locator("p")).to_have_text(TALK[2:])


def test_every_page_honours_an_operators_edits(server, visit):
    room = new_id()
    with in_room(server, room, "target=de") as talk:
        say(talk, final=" ".join(TALK[:2]))
        session = until(talk, "ready")[-1]["session"]
        german = eventually(lambda: (all := server.transcript(session, "de"))[1:] and all)
        editor, viewer, overlay, speaker = (
            visit(f"{server.url}/{name}?room={room}&language=de&original=on&hold=600")
            for name in ("edit", "view", "overlay", "speak")
        )

        def all_show(sentences):
            for page in (viewer, speaker, editor):
                shows(page, sentences)
            expect(overlay.locator("p")).to_have_text(sentences)

        all_show(german)
        editor.get_by_label("Hide sentence 2").click()
        all_show(german[:1])
        assert "secret" not in viewer.content() and german[1] not in viewer.content()
        editor.get_by_label("Correct sentence 1").click()
        editor.locator("textarea").fill(" ")
        editor.keyboard.press("Enter")
        expect(editor.locator("#refusal")).to_contain_text("empty")
        editor.locator("textarea").fill(MARKUP)
        editor.keyboard.press("Enter")
        all_show([MARKUP])
        shows(visit(f"{server.url}/view?room={room}&language=de"), [MARKUP])
        finish(talk)
    has_state(editor, "Ended")
    editor.get_by_label("Restore sentence 2").click()
    all_show([MARKUP, german[1]])


def test_a_deleted_session_leaves_the_screen(server, visit):
    session = new_id()
    with server.speak(session) as talk:
        say(talk, final=TALK[1])
        page = visit(f"{server.url}/view?session={session}")
        expect(page.locator("[aria-live]")).to_have_text(TALK[1])
        server.request("DELETE", f"/v1/sessions/{session}")
        expect(page.get_by_role("alert")).to_contain_text("deleted")
    assert TALK[1] not in page.content()


@pytest.mark.parametrize(
    ("query", "cause"), [("", r"\?room=NAME"), ("room=a b", "1 to 64"), ("session=a.b", "1 to 64")]
)
def test_a_wrong_address_says_why(server, visit, query, cause):
    expect(visit(f"{server.url}/view?{query}").get_by_role("alert")).to_have_text(re.compile(cause))
