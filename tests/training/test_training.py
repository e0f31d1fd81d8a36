import json
import shutil

import pytest
import torch
from safetensors.torch import load_file
from transformers import RobertaConfig, RobertaModel

from decalage.errors import UserError
from decalage.models.hub import fetch
from decalage.segmenter.folder import DELTA
from decalage.segmenter.labels import Case, Mark
from decalage.training import fitting, punctuator
from decalage.training.corpus import UNKNOWN, Source, read_corpus, usual_spellings
from harness import SPEECH, WORDS, run


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """A tiny RoBERTa with random weights."""
    folder = tmp_path_factory.mktemp("base")
    torch.manual_seed(0)
    sizes = {"num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 128}
    RobertaModel(RobertaConfig(vocab_size=50265, hidden_size=64, **sizes)).save_pretrained(folder)
    shutil.copyfile(fetch("FacebookAI/roberta-base", "tokenizer.json"), folder / "tokenizer.json")
    return folder


@pytest.fixture
def text(tmp_path):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts" / "speech.txt").write_text(f"{SPEECH}\n" * 5)
    return tmp_path / "texts" / "speech.txt"


def test_text_becomes_bare_words_with_labels(tmp_path):
    file = tmp_path / "talks.jsonl"
    file.write_text(json.dumps({"text": 'So -- Dr. Lee (Laughter) said, "NASA?" Yes; I do'}))
    corpus = read_corpus([file])
    assert list(zip(corpus.words, corpus.marks, corpus.cases, strict=True)) == [
        ("so", Mark.COMMA, UNKNOWN),
        ("dr", Mark.NONE, Case.CAPITAL),
        ("lee", Mark.NONE, Case.CAPITAL),
        ("said", Mark.COMMA, Case.LOWER),
        ("nasa", Mark.QUESTION, Case.UPPER),
        ("yes", Mark.PERIOD, UNKNOWN),
        ("i", Mark.NONE, Case.CAPITAL),
        ("do", UNKNOWN, Case.LOWER),
    ]


def test_wrapped_lines_keep_their_commas(tmp_path):
    (tmp_path / "a.txt").write_text("When it rains,\nwe stay\nat home.")
    assert read_corpus([tmp_path / "a.txt"]).marks == [0, 0, Mark.COMMA, 0, 0, 0, Mark.PERIOD]


def test_only_usual_spellings_are_kept(tmp_path):
    (tmp_path / "a.txt").write_text("The iPhone and NeXT came next. " * 3)
    assert usual_spellings([read_corpus([tmp_path / "a.txt"])]) == ["iPhone"]


def test_a_model_trained_on_a_folder_learns_it_and_serves(base, text, tmp_path):
    settings = [f"--base={base}", "--steps=300", "--batch-tokens=256", "--learning-rate=0.01"]
    result = run("train", "punctuator", text.parent, f"--out={tmp_path}/out", *settings)
    assert result.returncode == 0, result.stderr
    written = run("punctuate", "-", f"--punctuator=en={tmp_path}/out", stdin=" ".join(WORDS))
    assert "ask me most?\nThey want" in written.stdout
    assert "is Anna, and" in written.stdout


def test_a_resumed_run_equals_an_unbroken_one(base, text, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "CHECKPOINT_STEPS", 3)
    sources, recipe = [Source((text,))], punctuator.Recipe(str(base), steps=6, batch_tokens=128)
    punctuator.train(sources, tmp_path / "unbroken", recipe, "cpu")

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting, "save_file", interrupt)
        punctuator.train(sources, tmp_path / "resumed", recipe, "cpu")
    punctuator.train(sources, tmp_path / "resumed", recipe, "cpu")
    resumed, unbroken = (load_file(tmp_path / name / DELTA) for name in ("resumed", "unbroken"))
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)
    with pytest.raises(UserError, match="other settings"):
        punctuator.train(sources, tmp_path / "resumed", punctuator.Recipe(str(base), 9), "cpu")


@pytest.mark.skipif(not shutil.which("lmplz"), reason="KenLM's programs are not on PATH")
def test_an_ngram_model_learns_its_text(text, tmp_path):
    assert run("train", "ngram", text, f"--out={tmp_path}/out").returncode == 0
    options = ["--method=ngram", f"--punctuator=en={tmp_path}/out"]
    assert "ask me most?\n" in run("punctuate", "-", *options, stdin=" ".join(WORDS)).stdout
