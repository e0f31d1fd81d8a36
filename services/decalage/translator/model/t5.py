"""T5 (Raffel et al. 2020). All of its particulars are here."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from decalage.errors import UserError
from decalage.translator.model import layers
from decalage.translator.spec import MAX_TOKENS, Spec

# The tokens after these mark the gaps of pre-training, and are never written.
_WRITTEN = 32_000

# T5's vocabulary lacks a few letters of its own target languages, and it writes <unk> for them.
REPAIRS = {
    "de": [(r"<unk>(?=l|ff|fen|ko|rt|s[et]|d[ei])", "Ö"), (r"<unk>(?=[a-zß]{2})", "Ä")],
    "fr": [
        (r"(?<=No)<unk>(?=l)", "ë"),
        (r"(?<=\w[aou])<unk>", "ï"),
        (r"<unk>(?=u|il|sop|st)", "œ"),
        (r"(?<!\w)<unk>(?=a\b)", "Ç"),
        (r"(?<!\w)<unk>(?=tre|tes)", "Ê"),
        (r"(?<!\S)<unk>(?= \w)", "À"),
    ],
}

# T5 was also trained on other tasks, each named by a prefix that ends in a colon.
_TASKS = r"summarize|question\d?|sentence\d?|hypothesis|premise|choice\d|pos|query|wsc|wnli"
REWRITES = [
    (r"\b([Tt]ranslate\b[^:]{0,40}):", r"\1.\n"),
    (rf"^((?:[a-z]+\d? )?(?:{_TASKS})):", r"\1,"),
    (r"^translate\b", "Translate"),
]


def describe(model: str, config: dict[str, Any]) -> Spec:
    """Read the language pairs and their task prefixes from a checkpoint's configuration."""
    prefixes: dict[str, dict[str, str]] = {}
    for task, settings in config.get("task_specific_params", {}).items():
        if task.startswith("translation_"):
            source, target = task.removeprefix("translation_").split("_to_")
            prefixes.setdefault(source, {})[target] = settings["prefix"]
    if not prefixes or config.get("feed_forward_proj", "relu") != "relu":
        raise UserError(f"{model} is not an original T5 model, such as google-t5/t5-small")
    return Spec(
        prefixes=prefixes,
        start_token=config["decoder_start_token_id"],
        end_token=config["eos_token_id"],
        heads=config["num_heads"],
        head_width=config["d_kv"],
        repairs=REPAIRS,
        rewrites=REWRITES,
    )


def _biases(weight: Tensor, config: dict[str, Any], *, causal: bool) -> Tensor:
    """T5's bucketed attention bias, tabulated for every distance."""
    ahead = torch.arange(-MAX_TOKENS, MAX_TOKENS + 1)
    buckets = len(weight) if causal else len(weight) // 2
    exact, distance = buckets // 2, ahead.abs()
    reach = math.log(config.get("relative_attention_max_distance", 128) / exact)
    far = exact + (torch.log(distance.clamp(min=1) / exact) / reach * (buckets - exact)).long()
    bucket = torch.where(distance < exact, distance, far.clamp(max=buckets - 1))
    if causal:
        return weight[bucket].masked_fill(ahead[:, None] > 0, layers.MASKED)
    return weight[bucket + buckets * (ahead > 0)]


def build(
    stored: dict[str, Tensor], config: dict[str, Any]
) -> tuple[layers.Encoder, layers.Decoder]:
    def linear(at: str, *names: str) -> nn.Linear:
        return layers.linear([stored[f"{at}.{name}.weight"] for name in names])

    def norm(at: str) -> nn.RMSNorm:
        layer = nn.RMSNorm(config["d_model"], config["layer_norm_epsilon"])
        layer.weight = nn.Parameter(stored[f"{at}.weight"])
        return layer

    def sublayer(at: str, kind: str, into: list[str], out: str) -> layers.Sublayer:
        weights = linear(f"{at}.{kind}", *into), linear(f"{at}.{kind}", out)
        return layers.Sublayer(*weights, norm(f"{at}.layer_norm"), norm_first=True)

    def own(at: str) -> layers.Sublayer:
        return sublayer(f"{at}.0", "SelfAttention", ["q", "k", "v"], "o")

    def feed(at: str) -> layers.Feed:
        return layers.Feed(sublayer(at, "DenseReluDense", ["wi"], "wo"), nn.ReLU())

    def inputs(side: str) -> layers.Inputs:
        table = stored[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        return layers.Inputs(words, _biases(table, config, causal=side == "decoder"))

    words, heads = stored["shared.weight"], config["num_heads"]
    reading = [f"encoder.block.{i}.layer" for i in range(config["num_layers"])]
    depth = config.get("num_decoder_layers") or config["num_layers"]
    writing = [f"decoder.block.{i}.layer" for i in range(depth)]
    encoder = layers.Encoder(
        inputs("encoder"),
        [layers.EncoderBlock(own(at), feed(f"{at}.1"), heads) for at in reading],
        norm("encoder.final_layer_norm"),
        [linear(f"{at}.1.EncDecAttention", "k", "v") for at in writing],
    )
    crosses = {at: sublayer(f"{at}.1", "EncDecAttention", ["q"], "o") for at in writing}
    decoder = layers.Decoder(
        inputs("decoder"),
        [layers.DecoderBlock(own(at), crosses[at], feed(f"{at}.2"), heads) for at in writing],
        norm("decoder.final_layer_norm"),
        layers.linear([words[:_WRITTEN] * config["d_model"] ** -0.5]),
    )
    return encoder, decoder
