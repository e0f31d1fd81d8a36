import json

import pytest

from decalage.evaluation.marks import MarkScore, project
from decalage.evaluation.oracle import Oracle
from decalage.evaluation.running import run_segmenter
from decalage.evaluation.talks import Talk, read_talks
from decalage.segmenter.catalogue import Catalogue
from decalage.segmenter.method import Method
from harness import run


def talk_of(*sentences):
    talk = Talk("1")
    for sentence in sentences:
        talk.add_sentence(sentence)
    return talk


def test_f1_and_waits_on_a_worked_example():
    score = MarkScore()
    truth = talk_of("Well, we saw Anna.", "Did you?").truth
    score.add(truth, ["Well, we saw, anna.", "Did you."], [1, 2, 3, 4, 1, 0])
    report = score.report()
    # Two of three true marks were found, among four given.
    assert report["f1"] == round(100 * 2 * 2 / (3 + 4), 1)
    assert (report["f1_comma"], report["f1_period"], report["f1_question"]) == (66.7, 66.7, 0)
    assert (report["f1_case"], report["words_waited_for_a_mark"]) == (0, 2.0)


def test_true_marks_follow_the_words_that_were_heard():
    truth = talk_of("Well, we saw the big dog.", "Did you?").truth
    assert project(truth, "whale we saw the big did you".split())[0] == [1, 0, 0, 0, 2, 0, 3]


def test_labelled_words_rejoin_their_clitics(tmp_path):
    (tmp_path / "a.tsv").write_text("it\tO\n's\tO\n\nfine\tO\n\tPERIOD\n")
    (talk,) = read_talks(tmp_path / "a.tsv", "en", None)
    assert (talk.truth.words, talk.truth.marks) == (["it's", "fine"], [0, 2])


def test_the_oracle_steps():
    talk = talk_of("Well, hi.", "Why?")
    assert [step.sentences(talk) for step in Oracle] == [
        ["well hi why"],
        ["well hi", "why"],
        ["well hi.", "why."],
        ["well, hi.", "why?"],
        ["Well, hi.", "Why?"],
    ]


def test_the_window_method_is_seen_to_wait_nine_words():
    recording = talk_of("We went to the old town and then we went home again.").word_by_word()
    run = run_segmenter(recording, Catalogue(Method.WINDOW, {}, 1).load, "en", [])
    assert run.waits == [9, 9, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0]


def test_a_users_own_talk_is_scored_from_a_recognisers_stream(tmp_path):
    pytest.importorskip("mweralign")
    talk = {
        "id": "talk",
        "en": ["The house is small.", "I work here."],
        "de": ["Das Haus ist klein.", "Ich arbeite hier."],
    }
    stream = [
        {"at": 1, "partial": "the house is big"},
        {"at": 2, "final": "the house is small"},
        {"at": 9, "final": "i work here"},
    ]
    (tmp_path / "truth.jsonl").write_text(json.dumps(talk))
    (tmp_path / "talk.jsonl").write_text("\n".join(map(json.dumps, stream)))
    result = run(
        "evaluate",
        tmp_path / "truth.jsonl",
        "--to=de",
        f"--streams={tmp_path}",
        "--drafts",
        "--steadiness=0",
    )
    report = json.loads(result.stdout)
    assert (report["f1"], report["bleu"]) == (100, 100)
    # At the least, "groß" gave way to "klein"; at most, so did each sentence's last word.
    assert round(report["erasure"] * 7) in (1, 2, 3)
