"""Trains a small Marian model with transformers, in the files that OPUS-MT publishes."""

import io
import json
import random

import sentencepiece
import torch
from transformers import MarianConfig, MarianMTModel, MarianTokenizer

_THINGS = {"房子": "house", "城市": "city", "书": "book", "汽车": "car"}
_QUALITIES = {"小": "small", "旧": "old", "新": "new", "贵": "expensive"}
PAIRS = [
    (f"这个{thing}很{quality}。", f"The {noun} is {adjective}.")
    for thing, noun in _THINGS.items()
    for quality, adjective in _QUALITIES.items()
]


def _tokenizer(folder, pairs, size):
    pieces = {"</s>": 0, "<unk>": 1}
    for side, name in enumerate(["source.spm", "target.spm"]):
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(pair[side] for pair in pairs),
            model_writer=model,
            vocab_size=size,
            model_type="bpe",
            max_sentencepiece_length=16 if side else 2,
            hard_vocab_limit=False,
            minloglevel=2,
        )
        (folder / name).write_bytes(model.getvalue())
        trained = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
        for number in range(3, len(trained)):
            pieces.setdefault(trained.id_to_piece(number), len(pieces))
    (folder / "vocab.json").write_text(json.dumps({**pieces, "<pad>": len(pieces)}))
    files = (str(folder / name) for name in ("source.spm", "target.spm", "vocab.json"))
    return MarianTokenizer(*files, source_lang="zho", target_lang="eng")


def train(folder, pairs=PAIRS, pieces=100, width=64, steps=120, rows=16):
    torch.manual_seed(0)
    tokenizer, rng = _tokenizer(folder, pairs, pieces), random.Random(0)
    sizes = {"layers": 2, "attention_heads": 4, "ffn_dim": 4 * width}
    config = MarianConfig(
        vocab_size=len(tokenizer),
        d_model=width,
        pad_token_id=tokenizer.pad_token_id,
        decoder_start_token_id=tokenizer.pad_token_id,
        activation_function="swish",
        scale_embedding=True,
        dropout=0.0,
        init_std=width**-0.5,
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()},
    )
    model = MarianMTModel(config)
    model.final_logits_bias.normal_(std=0.1)
    optimizer = torch.optim.AdamW(model.parameters(), 0.1 / width, betas=(0.9, 0.98))
    for _ in range(steps):
        sources, targets = zip(*rng.sample(pairs, rows), strict=True)
        batch = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
        batch.labels[batch.labels == tokenizer.pad_token_id] = -100
        model(**batch).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model.eval(), tokenizer
