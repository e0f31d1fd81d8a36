import asyncio

import pytest

from decalage.client import ServerError, Speaker, TimedWord, Viewer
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
            assert await final_texts(viewer, "de") == ["Vielen Dank."]

    asyncio.run(scenario())


def test_a_refusal_raises_with_its_code_and_seq(server):
    async def scenario():
        async with Speaker(new_id(), url=server.url) as talk:
            await talk.configure(targets=["ja"])
            await final_texts(talk, "en")

    with pytest.raises(ServerError) as caught:
        asyncio.run(scenario())
    assert (caught.value.code, caught.value.seq) == ("unsupported_language", 1)
