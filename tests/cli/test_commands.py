import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from decalage.cli.demo import TALK
from decalage.formats.logs import read_log
from harness import COMMAND, ENVIRONMENT, WORDS, eventually, finish, new_id, plain, run, say


def as_saved_on_windows(path, text):
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    return path


def test_the_demo_captions_its_talk():
    result = run("demo", "--speed=0")
    assert result.returncode == 0
    assert "synthetic speech" in result.stderr and "first_caption" in result.stderr
    lines = [line.split("\t") for line in result.stdout.splitlines()]
    heard = [word.word for line in read_log(TALK) for word in line.final]
    assert plain(text for language, text in lines if language == "en") == heard
    assert ["de", "Vielen Dank."] in lines


def test_replay_plays_a_file_saved_on_windows(server, tmp_path):
    lines = [{"at": 0, "partial": "tank"}, {"at": 0.1, "final": "thank", "partial": "you"}]
    file = as_saved_on_windows(tmp_path / "TALK.JSONL", "\n\n".join(map(json.dumps, lines)))
    session = new_id()
    result = run("replay", file, "--to=de", f"--url={server.url}", f"--session={session}")
    assert (result.returncode, result.stdout) == (0, "Vielen Dank.\n")
    assert server.transcript(session) == ["Thank you."]


def test_replay_takes_a_recognisers_log_a_room_and_a_glossary(server, tmp_path):
    frames = [{"partial": "Hello"}, {"text": "Hello, Anna."}, {"text": "Thank you."}]
    log = as_saved_on_windows(tmp_path / "vosk.log", "\n".join(map(json.dumps, frames)))
    glossary = as_saved_on_windows(tmp_path / "terms.csv", "source;de\nAnna;\n")
    room = new_id()
    options = f"--speed=0 --steadiness=5 --glossary={glossary} --room={room} --url={server.url}"
    result = run("replay", log, *options.split())
    assert (result.returncode, result.stdout) == (0, "Hello, Anna.\nThank you.\n")
    [session] = server.get(f"/v1/rooms/{room}").json()["sessions"]
    assert f"Session {session}:" in result.stderr


def test_follow_keeps_a_rooms_last_lines_in_a_file_and_honours_edits(server, tmp_path):
    file, room = tmp_path / "captions.txt", new_id()
    options = f"--room={room} --language=en --width=20 --clear-after=0 --url={server.url}"

    def comes_to_hold(text):
        eventually(lambda: file.exists() and file.read_text(encoding="utf-8") == text)

    with subprocess.Popen([*COMMAND, "follow", file, *options.split()], env=ENVIRONMENT) as process:
        try:
            comes_to_hold("")
            with server.socket(f"/v1/rooms/{room}/hypotheses") as socket:
                say(socket, final="Good morning, everyone. Thank you.")
                session = finish(socket)[0]["session"]
            comes_to_hold("everyone.\nThank you.")
            server.request("PUT", f"/v1/sessions/{session}/sentences/1", json={"hidden": True})
            comes_to_hold("Good morning,\neveryone.")
            with server.socket(f"/v1/rooms/{room}/hypotheses") as socket:
                say(socket, partial="Hello, café owners")
                comes_to_hold("Hello, café owners")
                finish(socket)
        finally:
            process.terminate()


def test_follow_empties_the_file_in_a_silence_and_stops_with_its_session(server, tmp_path):
    file, session = tmp_path / "captions.txt", new_id()
    options = f"--session={session} --to=en --clear-after=1 --no-drafts --url={server.url}"
    with (
        server.speak(session) as socket,
        subprocess.Popen([*COMMAND, "follow", file, *options.split()], env=ENVIRONMENT) as process,
    ):
        say(socket, final="Good morning, everyone.", partial="Thank you.")
        try:
            eventually(lambda: file.exists() and file.read_text() == "Good morning, everyone.")
            eventually(lambda: file.read_text() == "")
        finally:
            finish(socket)
    assert (process.returncode, file.read_text()) == (0, "Thank you.")


def test_punctuate_ignores_how_the_file_was_saved(tmp_path):
    clean = run("punctuate", "-", stdin=" ".join(WORDS)).stdout
    assert plain([clean]) == WORDS and clean.endswith("\nThank you very much.\n")
    file = as_saved_on_windows(tmp_path / "words.txt", "\n\n".join(WORDS).upper())
    assert run("punctuate", file).stdout == clean


def test_translate_keeps_lines_and_blank_lines(tmp_path):
    file = as_saved_on_windows(tmp_path / "in.txt", "Good morning.\n \nThank you.\nGood morning.")
    result = run("translate", file, "--to=de")
    assert result.stdout == "Guten Morgen.\n\nVielen Dank.\nGuten Morgen.\n"


@pytest.mark.parametrize(
    ("arguments", "content", "cause"),
    [
        ("translate {file} --to=ja", b"Hi.", "en to de, fr, ro"),
        ("translate {file} --to=de --model={file}.x/", b"Hi.", "not a folder"),
        ("punctuate {file}.missing", b"", "No such file"),
        ("punctuate {file}", "café".encode("cp1252"), "not UTF-8"),
        ("punctuate {file}", b"a" * 2000, "at most 1000 characters"),
        ("replay {file} --url={url}", b'{"at": 0}\n\n{"at": 1, "final": 5}', "line 3: final"),
        ("replay {file} --url={url}", b'{"final": "hi"}', "line 1: at"),
        ("replay {file} --url={url} --to=ja", b"hi", "en to de, fr, ro"),
        ("replay {file} --url={url}", b"\n", "is empty"),
        ("replay {file} --url={url} --glossary={file}", b"hi", "needs a header of source"),
        ("replay {file} --url={url} --format=vosk", b"hi", "line 1: cannot read this as vosk"),
        ("listen {file} --url={url}", b"hi", "as audio"),
        ("follow {file} --language=de --url={url}", b"", "either --session or --room"),
        ("follow {file}/in --to=de --room=a --url={url}", b"", "cannot write"),
        ("replay {file} --url=nonsense", b"hi", "cannot reach nonsense"),
    ],
)
def test_bad_input_gets_one_clear_line(server, tmp_path, arguments, content, cause):
    (tmp_path / "input").write_bytes(content)
    result = run(*arguments.format(file=tmp_path / "input", url=server.url).split())
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.splitlines()[-1].startswith("error: ")
    assert cause in result.stderr.splitlines()[-1]


def test_the_readmes_client_runs(server):
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    code = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    assert "http://127.0.0.1:8000" in code
    code = code.replace("http://127.0.0.1:8000", server.url)
    assert "Guten Morgen" in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_the_manuals_forwarder_runs(server):
    page = (Path(__file__).parents[2] / "docs/recognisers.md").read_text(encoding="utf-8")
    code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    assert "ws://127.0.0.1:8000/v1/sessions/talk/" in code
    session = new_id()
    code = code.replace("127.0.0.1:8000", server.url.removeprefix("http://"))
    subprocess.check_output([sys.executable, "-c", code.replace("/talk/", f"/{session}/")])
    assert plain(server.transcript(session)) == ["good", "morning", "everyone"]
