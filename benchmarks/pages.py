"""Times the pages in Chromium, and the dashboard's data, on a short talk and a day-long one.

    uv run python benchmarks/pages.py [--minutes 5 480]

A real server serves everything. The talks are made up, and are stored as the workers would have
stored them over that time: English and German, with every word's timings.
"""

import argparse
import random
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from decalage.bus import keys
from decalage.bus.commit import Commit
from decalage.bus.connection import connect
from decalage.latency import histogram
from decalage.latency.stages import DRAFT_PATH, FINAL_PATH, draft_ms, final_ms
from decalage.protocol.events import Captions, Sentence
from decalage.protocol.stages import Turn
from decalage.protocol.timings import Span, WordRecord

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from harness import WORDS, Server, until

SENTENCE_WORDS = 15
SENTENCE_S = 6
UPDATES = 50
# Notes when a caption is first in the page, and each time that it has been drawn again.
WATCH = """
window.drawn = [];
new MutationObserver(() => {
  if (document.querySelector("main .draft, #waterfall td")) drawn.push(performance.now());
}).observe(document, { childList: true, subtree: true });
"""


def sentence(rng, index, final):
    text = f"{' '.join(rng.choices(WORDS, k=SENTENCE_WORDS))}."
    return Sentence(index=index, text=text, final=final, words=SENTENCE_WORDS, start=0, end=0)


def word_record(rng, index, now):
    spans = {}
    for stage in (*DRAFT_PATH, *FINAL_PATH):
        ready = now + (rng.uniform(0, SENTENCE_S) if stage == "segmenter" else 0)
        started = ready + rng.lognormvariate(-6, 1)
        spans[stage] = Span(now, ready, started, started + rng.lognormvariate(-3.5, 0.6))
        now = spans[stage].left
    visible = spans["first_pass"].left + rng.random()
    return WordRecord(
        word=rng.choice(WORDS),
        spans=spans,
        position=0,
        sentence=index,
        language="de",
        visible=visible,
    )


def store(redis, session, turn, now):
    commit = Commit("translator", now)
    commit.add(session, turn)
    commit.store(redis, {})


def store_draft(rng, redis, session, index):
    tails = [
        Captions(language=tag, sentences=[sentence(rng, index, False)]) for tag in ("en", "de")
    ]
    store(redis, session, Turn(None, [], events=tails), time.time())


def store_talk(rng, redis, session, sentences):
    began = time.time() - sentences * SENTENCE_S
    redis.hset(keys.settings(session), "opened", began)
    for index in range(sentences):
        now, turn = began + index * SENTENCE_S, Turn(None, [])
        for language in ("en", "de"):
            turn.events.append(Captions(language=language, sentences=[sentence(rng, index, True)]))
        turn.records = [word_record(rng, index, now) for _ in range(SENTENCE_WORDS)]
        for record in turn.records:
            histogram.count(turn.histogram, draft_ms(record) | final_ms(record))
        store(redis, session, turn, now)
    store_draft(rng, redis, session, sentences)


def median_ms(action, times=5):
    def once():
        began = time.perf_counter()
        action()
        return 1000 * (time.perf_counter() - began)

    return statistics.median(once() for _ in range(times))


def time_page(browser, address, update=None):
    page = browser.new_page()
    page.add_init_script(WATCH)
    loads = []
    for _ in range(5):
        page.goto(address)
        while not (drawn := page.evaluate("drawn")):
            page.wait_for_timeout(50)
        loads.append(drawn[0])
    yield "opens, ms", statistics.median(loads)
    if update:
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")

        def metric(name):
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return next(each["value"] for each in metrics if each["name"] == name)

        before = metric("TaskDuration")
        for _ in range(UPDATES):
            update()
            page.wait_for_timeout(50)
        yield "a draft, ms of work", 1000 * (metric("TaskDuration") - before) / UPDATES
        tools.send("HeapProfiler.collectGarbage")
        yield "elements", page.locator("*").count()
        yield "heap, MB", metric("JSHeapUsedSize") / 1e6
    page.close()


def measure(server, browser, minutes):
    rng, room, sentences = random.Random(0), f"room-{minutes}", minutes * 60 // SENTENCE_S
    with server.socket(f"/v1/rooms/{room}/hypotheses?target=de&captions=none") as speaker:
        session, redis = until(speaker, "ready")[-1]["session"], connect(server.redis_url)
        time.sleep(0.5)  # the workers have now dealt with the opening
        store_talk(rng, redis, session, sentences)

        def update():
            store_draft(rng, redis, session, sentences)

        for name, query, live in (
            ("view", "language=de", update),
            ("overlay", "language=de", update),
            ("edit", "language=de", None),
            ("speak", "", None),
            ("dashboard", "window=60", None),
            ("dashboard", "window=all", None),
        ):
            for what, figure in time_page(
                browser, f"{server.url}/{name}?room={room}&{query}", live
            ):
                yield f"/{name}?{query} {what}", figure
        for query in ("window=60", "window=600", "window=3600", ""):
            address = f"/v1/dashboard?session={session}&{query}"
            again = f"{address}&since={server.get(address).json()['next']}"
            for what, path in (("first", address), ("again", again)):
                yield f"/v1/dashboard?{query} {what}, ms", median_ms(lambda at=path: server.get(at))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, nargs="+", default=[5, 480])
    lengths = parser.parse_args().minutes
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder)) as server,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        columns = [dict(measure(server, browser, minutes)) for minutes in lengths]
    print(f"{'Minutes of talk':44}" + "".join(f"{minutes:10}" for minutes in lengths))
    for name in columns[0]:
        print(f"{name:44}" + "".join(f"{column[name]:10.1f}" for column in columns))


if __name__ == "__main__":
    main()
