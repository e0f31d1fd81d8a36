"""Fuzzes the parsers with atheris, or a server of its own with schemathesis.

uv run --with atheris python benchmarks/fuzz.py parsers [--seconds 60]
uv run --with schemathesis python benchmarks/fuzz.py http [--examples 100]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path


def fuzz_parsers(seconds):
    import atheris

    with atheris.instrument_imports(include=["decalage"], enable_loader_override=False):
        from fuzz_targets import TARGETS

    def try_one(data):
        if data:
            parse, _ = TARGETS[data[0] % len(TARGETS)]
            parse(data[1:].decode(errors="ignore"))

    # An input is a byte that picks a parser, and then the text.
    with tempfile.TemporaryDirectory() as corpus:
        for number, (_, texts) in enumerate(TARGETS):
            for i, text in enumerate(texts):
                Path(corpus, f"{number}-{i}").write_bytes(bytes([number]) + text.encode())
        flags = [f"-max_total_time={seconds}", "-timeout=5", "-rss_limit_mb=1024", "-seed=1"]
        atheris.Setup([sys.argv[0], corpus, *flags], try_one)
        atheris.Fuzz()


def fuzz_http(examples):
    from cluster import Cluster

    from decalage.client.sync import Speaker

    with Cluster(ingest_flags=["--allow-source=en"]) as cluster:
        with Speaker("talk", room="hall", targets=["de"], url=cluster.url) as talk:
            talk.send("Good morning. How are you?")
            talk.end()
            list(talk.captions())
        command = ["schemathesis", "run", f"{cluster.url}/openapi.json", "--seed=1"]
        command += [f"--max-examples={examples}"]
        command += ["--checks=not_a_server_error,response_schema_conformance"]
        # Once with the names of a real session, which is not to be deleted, and once with any.
        with tempfile.TemporaryDirectory() as folder:
            names = {"path.session": "talk", "path.room": "hall", "path.index": 0}
            lines = [f"{json.dumps(key)} = {json.dumps(value)}" for key, value in names.items()]
            Path(folder, "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
            subprocess.run([*command, "--exclude-method=DELETE"], cwd=folder, check=True)
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(command, cwd=folder, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["parsers", "http"])
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--examples", type=int, default=100)
    arguments = parser.parse_args()
    if arguments.what == "parsers":
        fuzz_parsers(arguments.seconds)
    else:
        fuzz_http(arguments.examples)


if __name__ == "__main__":
    main()
