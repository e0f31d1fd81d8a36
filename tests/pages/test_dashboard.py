import random
import signal
import statistics
from collections import Counter

import pytest
from playwright.sync_api import expect

from decalage.bus.fleet import Status, WorkerStatus
from decalage.latency import histogram
from decalage.latency.dashboard import means
from decalage.latency.verdict import diagnose
from harness import SPEECH, finish, new_id, say
from pages.browsing import MARKUP, in_room, shows

HEALTHY = {
    "first_caption": 60,
    "visible": 300,
    "first_pass.computing": 30,
    "segmenter.waiting": 900,
}


def verdict(milliseconds, translators=1, waited_s=0.0):
    counts = Counter()
    histogram.count(counts, milliseconds)
    worker = WorkerStatus(name="w", partitions=16)
    status = Status(
        workers={"segmenter": [worker], "translator": [worker] * translators},
        backlog={"segmenter": 0, "translator": 1},
        backlog_s={"segmenter": 0, "translator": waited_s},
        sessions=1,
        viewers=0,
    )
    found = diagnose(histogram.percentiles(counts), status)
    return found.level, found.cause


@pytest.mark.parametrize(
    ("slow", "cause"),
    [
        ({"recogniser": 5000}, "recogniser"),
        ({"first_pass.queueing": 3000, "first_pass.computing": 800}, "first_pass.queueing"),
        ({"segmenter_draft.computing": 900}, "segmenter_draft.computing"),
        ({"visible": 4000}, "visible"),
        ({"second_pass.computing": 3000}, "second_pass.computing"),
        ({"segmenter.waiting": 10_000}, "segmenter.waiting"),
        ({"segmenter.waiting": 60_000, "first_pass.computing": 900}, "first_pass.computing"),
    ],
)
def test_the_verdict_blames_the_worst_delay_and_drafts_before_finals(slow, cause):
    assert verdict(HEALTHY | slow) == ("late", cause)


def test_the_verdict_sees_a_stopped_stage_though_it_times_no_words():
    assert verdict(HEALTHY) == ("good", None)
    assert verdict({}) == ("idle", None)
    assert verdict({}, translators=0) == verdict(HEALTHY, waited_s=9) == ("stalled", "translator")


def test_means_are_within_the_histograms_accuracy():
    rng, counts = random.Random(0), Counter(erased_words=3)
    values = [rng.lognormvariate(4, 2) for _ in range(500)]
    for value in values:
        histogram.count(counts, {"ingest": value})
    assert means(counts) == {"ingest": pytest.approx(statistics.mean(values), rel=0.01)}


@pytest.mark.parametrize("window", ["", "&window=600", "&window=3600"])
def test_the_history_counts_each_word_once(server, window):
    session = new_id()
    with server.speak(session) as talk:
        say(talk, final=SPEECH)
        finish(talk)
    address = f"/v1/dashboard?session={session}{window}"
    figures = server.get(address).json()
    assert figures["stages"] == server.get(f"/v1/latency?session={session}").json()["stages"]
    counts = [slot["stages"].get("final_caption", {"count": 0}) for slot in figures["history"]]
    assert sum(found["count"] for found in counts) == len(SPEECH.split())
    assert server.get(f"{address}&since={figures['end'] + 600}").json()["history"] == []


def test_the_dashboard_leads_to_a_session_its_words_and_its_exports(server, visit):
    room = new_id()
    with in_room(server, room, "target=de") as talk:
        say(talk, final=MARKUP)
        session = finish(talk)[0]["session"]
    page = visit(f"{server.url}/dashboard")
    expect(page.locator("#workers").get_by_role("row", name="Translator 1")).to_be_visible()
    page.get_by_role("link", name=session).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(session)
    expect(page.get_by_label("All", exact=True)).to_be_checked()
    expect(page.locator("#waterfall th").nth(2)).to_have_text("<img")
    assert page.locator("#waterfall tr").count() == len(MARKUP.split())
    assert page.locator("main :is(img, b)").count() == 0
    expect(page.locator("#parts th")).to_contain_text(["Ingest", "First pass", "Second pass"])
    assert page.locator("#history figure").count() >= 7
    assert "NaN" not in page.content()
    subtitles = page.get_by_role("link", name="vtt").last.get_attribute("href")
    assert page.request.get(subtitles).text().startswith("WEBVTT")
    page.get_by_role("link", name="Correct captions").click()
    shows(page, [MARKUP])


def test_the_dashboard_names_a_stopped_worker_and_admits_to_stale_figures(server, relay, visit):
    room, translator = new_id(), server.child("translator")
    with in_room(server, room, "target=de") as talk:
        page = visit(f"{relay.url}/dashboard?room={room}")
        headline = page.locator("#headline")
        expect(headline).to_have_text("No words in this period")
        translator.send_signal(signal.SIGSTOP)
        try:
            say(talk, final="Good morning.")
            expect(headline).to_have_text("Captions have stopped: no translator is running")
        finally:
            translator.send_signal(signal.SIGCONT)
        finish(talk)
    expect(headline).to_contain_text("Captions are late")
    relay.cut()
    expect(headline).to_have_text("These figures are out of date")
