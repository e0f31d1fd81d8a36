"""Marian (Junczys-Dowmunt et al. 2018), as OPUS-MT uses it. All of its particulars are here."""

import json
import re
from typing import Any

import torch
from torch import Tensor, nn

from decalage.errors import UserError
from decalage.models.hub import fetch
from decalage.protocol.languages import primary
from decalage.translator.model import layers
from decalage.translator.spec import MAX_TOKENS, Spec

_ACTIVATIONS = {"swish": nn.SiLU, "silu": nn.SiLU, "relu": nn.ReLU, "gelu": nn.GELU}
_TARGET_TOKEN = re.compile(r">>(\w+)<<")


def describe(model: str, config: dict[str, Any]) -> Spec:
    """A model with several targets, or scripts, is told which by a token such as >>fra<<."""
    named = json.loads(fetch(model, "tokenizer_config.json").read_bytes())
    if named.get("separate_vocabs") or not config.get("share_encoder_decoder_embeddings", True):
        raise UserError(f"{model} has a vocabulary for each side; only a joint one is supported")
    vocabulary = json.loads(fetch(model, "vocab.json").read_bytes())
    tokens = [match for match in map(_TARGET_TOKEN.fullmatch, vocabulary) if match]
    # A vocabulary goes from common to rare, so a language's commonest variety wins.
    marked = {primary(token[1].split("_")[0]): token[0] for token in reversed(tokens)}
    # The name outranks the configuration, which may hold a family of languages.
    name = re.search(r"opus-mt-(?:tc-\w+-)?([a-z]{2,3})-([a-z]{2,3})/?$", model)
    tags = name.groups() if name else (named.get("source_lang"), named.get("target_lang"))
    source, target = (primary(tag or "") for tag in tags)
    if not (source and target):
        raise UserError(f"{model} needs source_lang and target_lang in tokenizer_config.json")
    return Spec(
        prefixes={source: {target: marked.get(target, "")}},
        start_token=config["decoder_start_token_id"],
        end_token=config["eos_token_id"],
        heads=config["decoder_attention_heads"],
        head_width=config["d_model"] // config["decoder_attention_heads"],
    )


def _sinusoids(width: int) -> Tensor:
    rates = 10_000 ** (-torch.arange(0, width, 2, dtype=torch.float64) / width)
    angles = torch.arange(MAX_TOKENS)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], -1).float()


def build(
    stored: dict[str, Tensor], config: dict[str, Any]
) -> tuple[layers.Encoder, layers.Decoder]:
    width = config["d_model"]

    def linear(at: str, *names: str) -> nn.Linear:
        # The attention's scale is folded into its queries.
        heads = config[f"{at.split('.')[1]}_attention_heads"]
        scales = {name: (width // heads) ** -0.5 if name == "q_proj" else 1.0 for name in names}
        weights, biases = (
            [stored[f"{at}.{name}.{kind}"] * scale for name, scale in scales.items()]
            for kind in ("weight", "bias")
        )
        return layers.linear(weights, biases)

    def sublayer(at: str, into: list[str], out: str, norm_at: str) -> layers.Sublayer:
        norm = nn.LayerNorm(width)
        norm.load_state_dict({kind: stored[f"{norm_at}.{kind}"] for kind in ("weight", "bias")})
        return layers.Sublayer(linear(at, *into), linear(at, out), norm, norm_first=False)

    def attention(at: str, into: str) -> layers.Sublayer:
        return sublayer(at, [f"{x}_proj" for x in into], "out_proj", f"{at}_layer_norm")

    def feed(at: str) -> layers.Feed:
        activation = _ACTIVATIONS[config["activation_function"]]()
        return layers.Feed(sublayer(at, ["fc1"], "fc2", f"{at}.final_layer_norm"), activation)

    # Tied weights are stored under one of their names.
    tied = ("model.shared.weight", "model.encoder.embed_tokens.weight", "lm_head.weight")
    words = next(stored[name] for name in tied if name in stored)
    scaled = words * width**0.5 if config["scale_embedding"] else words
    causal = (torch.arange(-MAX_TOKENS, MAX_TOKENS + 1) > 0)[:, None] * layers.MASKED
    never_padding = stored["final_logits_bias"][0].clone()
    never_padding[config["pad_token_id"]] = layers.MASKED
    reading = [f"model.encoder.layers.{i}" for i in range(config["encoder_layers"])]
    writing = [f"model.decoder.layers.{i}" for i in range(config["decoder_layers"])]
    encoder = layers.Encoder(
        layers.Inputs(scaled, torch.zeros_like(causal), _sinusoids(width)),
        [
            layers.EncoderBlock(
                attention(f"{at}.self_attn", "qkv"), feed(at), config["encoder_attention_heads"]
            )
            for at in reading
        ],
        nn.Identity(),
        [linear(f"{at}.encoder_attn", "k_proj", "v_proj") for at in writing],
    )
    decoder = layers.Decoder(
        layers.Inputs(scaled, causal, _sinusoids(width)),
        [
            layers.DecoderBlock(
                attention(f"{at}.self_attn", "qkv"),
                attention(f"{at}.encoder_attn", "q"),
                feed(at),
                config["decoder_attention_heads"],
            )
            for at in writing
        ],
        nn.Identity(),
        layers.linear([words], [never_padding]),
    )
    return encoder, decoder
