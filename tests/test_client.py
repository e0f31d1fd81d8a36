import asyncio
import random

import pytest

from decalage.client import ServerError, Speaker, TimedWord, Viewer, sync
from harness import new_id


async def final_texts(client, language):
    return [
        sentence.text
        async for captions in client.captions()
        for sentence in captions.sentences
        if sentence.final and captions.language == language
    ]


def test_a_named_stream_goes_on_where_it_stopped(server, monkeypatch):
    monkeypatch.setenv("ws_proxy", server.url)  # which is no proxy, and must not be used as one
    monkeypatch.setenv("no_proxy", "")
    session = new_id()

    async def scenario():
        async with Speaker(session, targets=["de"], stream="mic", url=server.url) as talk:
            await talk.send([TimedWord(word="thank", start=0, end=1)], "ewe")
            async for event in talk.events():
                if event.type == "ack":
                    break
        async with Speaker(session, targets=["de"], stream="mic", url=server.url) as talk:
            assert await talk.send("you") == 2
            await talk.end()
            assert await final_texts(talk, "en") == ["Thank you."]
        async with Viewer(session, languages=["de"], url=server.url) as viewer:
            assert len(await final_texts(viewer, "de")) == 1

    asyncio.run(scenario())


def test_a_refusal_raises_with_its_code_and_seq(server):
    async def scenario():
        async with Speaker(new_id(), url=server.url) as talk:
            await talk.configure(targets=["ja"])
            await final_texts(talk, "en")

    with pytest.raises(ServerError) as caught:
        asyncio.run(scenario())
    assert (caught.value.code, caught.value.seq) == ("unsupported_language", 1)


@pytest.mark.parametrize("seed", range(3))
def test_drops_at_any_moment_lose_and_repeat_nothing(server, seed):
    room, rng = new_id(), random.Random(seed)
    talks = [[f"Talk {talk} line {line}." for line in range(30)] for talk in range(2)]

    async def follow(viewer):
        seen = []
        async for event in viewer.events():
            seen += (
                [s.text for s in event.sentences if s.final]
                if event.type == "captions"
                else [event.type]
            )
            if seen.count("done") == len(talks):
                return seen
        raise AssertionError("a room's events never end")

    async def speak(lines, viewer):
        async with Speaker(room=room, url=server.url) as talk:
            for line in [*lines, None]:
                await (talk.send(line, "And") if line else talk.send())
                if not line:
                    await talk.end()
                await asyncio.sleep(rng.choice([0, 0, 0.002, 0.02]))
                if rng.random() < 0.3 or not line:
                    rng.choice([talk, viewer])._socket.transport.abort()
            assert await final_texts(talk, "en") == lines

    async def scenario():
        async with Viewer(room=room, url=server.url) as viewer:
            following = asyncio.create_task(follow(viewer))
            for lines in talks:
                await speak(lines, viewer)
            assert await following == [x for lines in talks for x in ("ready", *lines, "done")]

    asyncio.run(scenario())


def test_a_replaced_speaker_does_not_come_back(server):
    session = new_id()
    with (
        pytest.raises(ServerError) as caught,
        sync.Speaker(session, url=server.url) as old,
        sync.Speaker(session, url=server.url),
    ):
        list(old.captions())
    assert caught.value.code == "replaced"


def test_the_synchronous_client_stores_all_before_it_leaves(server):
    session = new_id()
    with sync.Speaker(session, url=["no address", server.url], stream="mic") as talk:
        talk.configure(glossary=[{"source": "Anna"}], steadiness=0)
        for number in range(200):
            talk.send(f"Number {number}.")
        with pytest.raises(ServerError, match="1048576 bytes"):
            talk.send(partial=f"{'é' * 999} " * 600)
    with sync.Speaker(session, url=server.url, stream="mic") as talk:
        assert (talk.ready.seq, talk.end()) == (201, 202)
    with sync.Viewer(session, url=server.url) as viewer:
        assert sum(s.final for captions in viewer.captions() for s in captions.sentences) == 200
