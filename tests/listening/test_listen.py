import signal
import subprocess

from rapidfuzz.distance import Levenshtein

from harness import COMMAND, ENVIRONMENT, new_id, plain, run, until

SAID = "Good morning. I work in a library. People ask me about history books. Thank you very much."


def recording(file, silence_s):
    """Synthetic speech in stereo at 44.1 kHz, then silence."""
    voice = f"flite=text='{SAID}':voice=rms,apad=pad_dur={silence_s}"
    command = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", voice, "-ar", "44100", "-ac", "2"]
    subprocess.run([*command, file], check=True)
    return file


def mistakes(sentences):
    return Levenshtein.distance(plain(sentences), plain([SAID]))


def test_one_command_takes_a_file_from_sound_to_german(tmp_path):
    result = run("listen", recording(tmp_path / "talk.mp3", 1), "--to=de", "--speed=0")
    assert result.returncode == 0, result.stderr
    assert "Bibliothek" in result.stdout and "library" not in result.stdout


def test_live_sound_is_heard_once_silence_adds_nothing_and_ctrl_c_ends_the_talk(server, tmp_path):
    session, file = new_id(), recording(tmp_path / "talk.flac", 900)
    options = ["--speed=3", f"--session={session}", f"--url={server.url}"]
    with (
        server.view(session) as viewer,
        subprocess.Popen(
            [*COMMAND, "listen", file, *options], env=ENVIRONMENT, stdout=subprocess.PIPE, text=True
        ) as process,
    ):
        try:
            until(
                viewer,
                "captions",
                lambda event: any(s["final"] and "much" in s["text"] for s in event["sentences"]),
            )
        finally:
            process.send_signal(signal.SIGINT)
        printed = process.communicate()[0].splitlines()
        until(viewer, "done")
    assert process.returncode == 0
    assert printed == server.transcript(session) and mistakes(printed) <= 3
