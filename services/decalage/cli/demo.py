"""The `demo` command."""

import asyncio
import json
import sys
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from decalage.cli import options

TALK = Path(__file__).parent.parent / "assets" / "demo.jsonl"
_STAGES = ("first_caption", "visible", "final_caption")


def demo(
    to: Annotated[list[str], Option(help="de, fr or ro; may be repeated")] = ["de"],  # noqa: B006
    speed: options.Speed = 1.0,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one")] = 0,
    stay: Annotated[bool, Option(help="Keep the pages up after the talk, until Ctrl-C")] = False,
) -> None:
    """Start everything, play a short recorded talk and show its captions live."""
    from http.client import HTTPConnection

    from decalage.cli.playing import play
    from decalage.cli.supervisor import pipeline
    from decalage.client import Speaker
    from decalage.formats.logs import read_log

    with (
        tempfile.TemporaryDirectory() as data_dir,
        pipeline(
            "127.0.0.1", port, Path(data_dir), None, None, {"segmenter": [], "translator": []}
        ) as running,
    ):
        print(
            "This talk is synthetic speech as a real recogniser heard it, mistakes included.\n"
            f"{'Open these pages' if stay else 'While it plays (--stay keeps them up after it)'}:\n"
            f"  captions   {running.url}/view?session=demo&language={to[0]}&original=on\n"
            f"  overlay    {running.url}/overlay?session=demo&language={to[0]}\n"
            f"  dashboard  {running.url}/dashboard?session=demo\n"
            f"  your turn  {running.url}/speak\n",
            file=sys.stderr,
        )
        speaker = Speaker("demo", targets=to, url=running.url)
        asyncio.run(play(speaker, read_log(TALK), speed, with_source=True))

        server = HTTPConnection(running.url.removeprefix("http://"))
        server.request("GET", "/v1/latency")
        stages = json.load(server.getresponse())["stages"]
        print(f"\n{'Milliseconds a word':20}{'p50':>8}{'p95':>8}", file=sys.stderr)
        for name in _STAGES:
            row = stages[name]
            print(f"{name:20}{row['p50_ms']:8.0f}{row['p95_ms']:8.0f}", file=sys.stderr)
        if stay:
            print("\nThe pages stay up until Ctrl-C.", file=sys.stderr)
            running.supervise()
