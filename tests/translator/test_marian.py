import shutil

import pytest
import torch

import toy_marian
from decalage.errors import UserError
from decalage.translator import choosing
from decalage.translator.documents import translate_lines
from decalage.translator.jobs import Job
from decalage.translator.loading import open_engine
from decalage.translator.model import Model, load
from decalage.translator.router import Router
from harness import Server, finals, finish, say


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marian")
    return folder, *toy_marian.train(folder)


@pytest.fixture(scope="module")
def marian(trained):
    return open_engine(str(trained[0]), 1)


@torch.no_grad()
def test_our_marian_is_transformers(trained):
    folder, theirs, tokenizer = trained
    sources, targets = zip(*toy_marian.PAIRS[:9], strict=True)
    batch = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
    fed = theirs.prepare_decoder_input_ids_from_labels(batch.labels)
    ours, lengths = load(str(folder)), batch.attention_mask.sum(1)
    states, _ = ours.first(fed, lengths * 0, lengths, [], ours.encoder(batch.input_ids, lengths))
    expected = theirs(batch.input_ids, batch.attention_mask, fed).logits
    found = ours.first.output(states)
    torch.testing.assert_close(found[..., :-1], expected[..., :-1], atol=1e-4, rtol=1e-4)
    assert found[..., -1].max() < -1e8  # padding is never written


@pytest.mark.parametrize("passes", [1, 2])
def test_the_converted_model_translates_as_it_was_taught(marian, passes):
    sources, targets = zip(*toy_marian.PAIRS, strict=True)
    assert translate_lines(marian, sources, ("zh", "en"), passes) == list(targets)


def test_another_pair_pivots_through_english(marian, engine):
    router = Router([engine, marian])
    assert router.pairs == {"en": ["de", "fr", "ro"], "zh": ["en", "de", "fr", "ro"]}
    (translation,) = router.translate([Job("这个房子很小。", "zh", "de")])
    assert (translation.source_text, translation.text) == ("这个房子很小。", "Das Haus ist klein.")
    assert translate_lines(router, ["这个书很旧。"], ("zh", "de")) == ["Das Buch ist alt."]


def test_a_session_changes_its_source_and_every_language_stays_in_order(trained, tmp_path):
    models = [f"--model={model}" for model in (choosing.SHIPPED, trained[0])]
    with Server(tmp_path, *models) as server, server.speak("talk", "target=de") as socket:
        say(socket, final="The house is small. The car is new.")
        say(socket, type="configure", source="zh", targets=["en", "de"])
        say(socket, final="这个书很旧。")
        events = finish(socket)
    texts = {key: [(s["index"], s["text"]) for s in finals(events, key)] for key in ("en", "zh")}
    english = ["The house is small.", "The car is new.", "The book is old."]
    assert texts == {"en": list(enumerate(english)), "zh": [(2, "这个书很旧。")]}
    assert [(s["index"], s["pass"]) for s in finals(events, "de")] == [(0, 2), (1, 2), (2, 2)]


@pytest.mark.parametrize(
    ("on_hub", "pair", "expected"),
    [
        (["zh-en"], ("zh", "en"), ["opus-mt-zh-en"]),
        (["tc-big-en-pt"], ("en", "pt"), ["opus-mt-tc-big-en-pt"]),
        (["zh-en", "zh-de"], ("zh", "de"), ["opus-mt-zh-de"]),
        (["zh-en", "en-de"], ("zh", "de"), ["opus-mt-zh-en", "translator-en"]),
        ([], ("en", "fr"), ["translator-en"]),
    ],
)
def test_naming_the_languages_finds_the_models(on_hub, pair, expected, monkeypatch):
    def fetch(model, _):
        if model.removeprefix("Helsinki-NLP/opus-mt-") not in on_hub:
            raise UserError("no such model")

    class Named:
        def __init__(self, model):
            opened.append(model.rpartition("/")[2])
            *_, source, target = model.split("-")
            self.pairs = {"en": ["de", "fr"]} if "assets" in model else {source: [target]}

    opened = []
    monkeypatch.setattr(choosing, "fetch", fetch)
    assert pair[1] in choosing.open_router([], [pair], Named, only_pairs=True).pairs[pair[0]]
    assert opened == expected
    with pytest.raises(UserError, match=r"cannot translate en to ja.*en to de"):
        choosing.open_router([], [("en", "ja")], Named, only_pairs=True)


def test_a_pickled_checkpoint_is_never_opened(trained, tmp_path):
    folder = shutil.copytree(trained[0], tmp_path / "model")
    (folder / "model.safetensors").unlink()
    torch.save(trained[1].state_dict(), folder / "pytorch_model.bin")
    with pytest.raises(UserError, match=r"has no model\.safetensors"):
        Model(str(folder))
