import json

import pytest
import torch
from safetensors.torch import load_file

import toy_marian
from decalage.errors import UserError
from decalage.training import fitting, teacher, translator
from decalage.training.corpus import Source
from decalage.training.distilling import distil
from decalage.training.pronouns import pronoun_documents
from decalage.translator import beam
from decalage.translator.documents import translate_lines
from decalage.translator.engine import Engine
from decalage.translator.folder import DELTA, MANIFEST, Manifest
from decalage.translator.jobs import Job, Part, Passage
from decalage.translator.model import load
from decalage.translator.on_torch import TorchNetwork
from decalage.translator.pieces import open_pieces
from harness import run

LANGUAGES = ("zh", "en")
# The second sentence is the same in the source; only the first tells what it means.
DOCUMENTS = [
    {"zh": [first, "这个很小。"], "en": [english, f"The {english.split()[1]} is small."]}
    for first, english in toy_marian.PAIRS
]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    toy_marian.train(folder)
    return str(folder)


@pytest.fixture
def sources(tmp_path):
    (tmp_path / "talks.jsonl").write_text("\n".join(map(json.dumps, DOCUMENTS)))
    return [Source((tmp_path / "talks.jsonl",))]


def engine_of(model):
    return Engine(model.spec, open_pieces(model.base), TorchNetwork(model, 1024))


def right(engine, passes):
    return sum(translate_lines(engine, d["zh"], LANGUAGES, passes) == d["en"] for d in DOCUMENTS)


@pytest.mark.parametrize(
    ("context", "learns"), [("translation", True), ("source", True), ("none", False)]
)
def test_only_a_second_pass_with_context_learns_from_it(base, sources, tmp_path, context, learns):
    recipe = translator.Recipe(
        base, "zh", ("en",), 240, context, batch_tokens=96, learning_rate=3e-3
    )
    translator.train(sources, tmp_path / "out", recipe, "cpu")
    engine = engine_of(load(str(tmp_path / "out")))
    assert right(engine, 1) <= len(DOCUMENTS) / 4
    assert (right(engine, 2) >= len(DOCUMENTS) * 3 / 4) == learns


def test_the_added_attention_starts_as_a_no_op(base):
    model = load(base)
    model.add_second_pass(Manifest(base=base, pairs={}, context="translation", context_layers=[1]))
    engine = engine_of(model)
    (first,) = engine.translate([Job("这个房子很小。", *LANGUAGES)])
    ((prompt,),) = engine.reader.prompts([Passage([first], [Part((5, 6, 0), (7, 8))])])
    assert len(prompt.surroundings.distances) == 3
    scores = [
        beam.score(engine.network, model.spec, [each], [[first.tokens]])
        for each in (prompt, prompt._replace(surroundings=None))
    ]
    assert scores[0] == scores[1]


def test_the_teacher_learns_order_and_a_rewarded_run_resumes(base, sources, tmp_path, monkeypatch):
    arguments = [sources[0].files[0], "--to=en", f"--base={base}", f"--out={tmp_path}/teacher"]
    assert run("train", "teacher", *arguments, "--steps=60").returncode == 0
    pieces = open_pieces(base)
    talk = pieces.encode(DOCUMENTS[1]["en"], is_target=True)
    rewards = teacher.load(tmp_path / "teacher", pieces.size).reward([talk, talk[::-1]], [talk] * 2)
    assert rewards[0] > 0.1 > -0.1 > rewards[1]

    monkeypatch.setattr(fitting, "CHECKPOINT_STEPS", 4)
    recipe = translator.Recipe(
        base, "zh", ("en",), 8, "translation", True, tmp_path / "teacher", True, batch_tokens=32
    )
    translator.train(sources, tmp_path / "unbroken", recipe, "cpu")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(fitting, "save_file", lambda *_: 1 / 0)
        translator.train(sources, tmp_path / "resumed", recipe, "cpu")
    translator.train(sources, tmp_path / "resumed", recipe, "cpu")
    resumed, unbroken = (load_file(tmp_path / name / DELTA) for name in ("resumed", "unbroken"))
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)


def test_the_command_trains_a_translator(base, sources, tmp_path):
    settings = ["--from=zh", "--to=en", f"--base={base}", "--steps=2", "--system=first-pass"]
    result = run(
        "train", "translator", tmp_path, *settings, "--second-share=0.25", f"--out={tmp_path}/out"
    )
    assert result.returncode == 0, result.stderr
    assert load(str(tmp_path / "out")).spec.prefixes == {"zh": {"en": ""}}
    assert Manifest.read(tmp_path / "out").second_share == 0.25


def test_a_second_pass_with_a_share_lies_between_the_base_and_its_training(base, sources, tmp_path):
    translator.train(sources, tmp_path / "out", translator.Recipe(base, "zh", ("en",), 8), "cpu")
    manifest = tmp_path / "out" / MANIFEST
    # As 0.2.0 wrote it.
    written = json.loads(manifest.read_text())
    del written["second_share"]
    manifest.write_text(json.dumps(written))
    untrained, whole = load(base), load(str(tmp_path / "out"))
    manifest.write_text(json.dumps({**written, "second_share": 0.25}))
    part = load(str(tmp_path / "out"))

    def weights(*stacks):
        return torch.cat([b.own.into.weight for stack in stacks for b in stack.blocks])

    start, end = weights(untrained.encoder, untrained.first), weights(whole.encoder, whole.second)
    assert not torch.allclose(start, end, atol=1e-5)
    torch.testing.assert_close(weights(part.second_encoder, part.second), start.lerp(end, 0.25))
    assert weights(part.encoder, part.first).equal(weights(whole.encoder, whole.first))


@pytest.mark.parametrize(
    ("document", "fault"),
    [({"zh": ["a", "b"], "en": ["a"]}, "2 sentences in zh and 1"), ({"zh": ["a"]}, "no document")],
)
def test_documents_that_do_not_align_are_refused(base, sources, tmp_path, document, fault):
    sources[0].files[0].write_text(json.dumps(document))
    with pytest.raises(UserError, match=fault):
        translator.train(
            sources, tmp_path / "out", translator.Recipe(base, "zh", ("en",), 1), "cpu"
        )


def test_making_pairs_goes_on_where_it_was_cut_off(engine, tmp_path):
    text, out = tmp_path / "text.jsonl", tmp_path / "pairs.jsonl"
    talks = ["The house is small. And so... Good night.", "Good morning."]
    text.write_text("\n".join(json.dumps({"text": talk}) for talk in talks))
    distil([Source((text,))], engine, ("en", "de"), 9, out)
    whole = out.read_bytes()
    assert sorted(json.loads(line)["de"][0] for line in whole.splitlines()) == [
        "Das Haus ist klein.",
        "Guten Morgen.",
    ]
    out.write_bytes(whole[:-9])
    distil([Source((text,))], engine, ("en", "de"), 9, out)
    assert out.read_bytes() == whole


def test_made_up_pronouns_agree_with_the_sentence_before():
    nouns = [("lamp", "die", "eine", "Lampe"), ("table", "der", "einen", "Tisch")]
    real = [
        pair
        for english, the, a, german in nouns
        for n in range(3)
        for pair in [
            (f"We want a {english} in {n}.", f"Wir wollen {a} {german} in {n}."),
            (f"The {english} was {n}.", f"{the.title()} {german} war {n}."),
        ]
    ]
    made = [pair for document in pronoun_documents([real], ("en", "de")) for pair in document]
    seen = {
        ("lamp" in before[0], after[0].split()[0], after[1].split()[0])
        for before, after in zip(made[::2], made[1::2], strict=True)
    }
    assert seen == {(True, "It", "Sie"), (False, "It", "Er")}


def test_a_made_up_french_pronoun_keeps_the_gender_of_its_adjective():
    nouns = [
        ("lamp", "La lampe était neuve", "une lampe"),
        ("book", "Le livre était neuf", "un livre"),
    ]
    real = [
        pair
        for english, said, named in nouns
        for n in range(6)
        for pair in [
            (f"We want a {english} in {n}.", f"Nous voulons {named} en {n}."),
            (f"The {english} was new in {n}.", f"{said} en {n}."),
        ]
    ]
    made = [pair for document in pronoun_documents([real], ("en", "fr")) for pair in document]
    assert {target[:-6] for _, target in made[1::2]} == {"Elle était neuve", "Il était neuf"}
