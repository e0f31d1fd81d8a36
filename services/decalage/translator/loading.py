"""Opens a model on the runtime that suits the device."""

from pathlib import Path

from decalage.models.cache import converted
from decalage.models.devices import Runtime
from decalage.translator.engine import Engine
from decalage.translator.folder import Manifest
from decalage.translator.pieces import open_pieces
from decalage.translator.spec import SPEC, Spec

LIVE_BATCH_TOKENS = 16_384
# For each token of its sources, a rescored beam of t5-base takes up to a fifth of this.
_GPU_BYTES_A_TOKEN = 2_500_000


def open_engine(
    model: str, threads: int, runtime: Runtime = "cpu", *, is_live: bool = True
) -> Engine:
    """Open `model`, a hub name or a folder, converting it if this is its first use."""
    if runtime == "torch-cuda":
        from decalage.translator.model import load
        from decalage.translator.on_torch import TorchNetwork

        loaded = load(model).bfloat16().cuda()
        network = TorchNetwork(loaded, _batch_tokens(is_live))
        network.uses_graphs = is_live
        return Engine(loaded.spec, open_pieces(loaded.base), network)

    manifest = Manifest.find(model)
    base_files = sorted(Path(manifest.base).glob("*.safetensors")) if manifest else []
    folder = converted("decalage.translator.convert", model, base_files, int8=runtime == "cpu")
    spec, pieces = Spec.model_validate_json((folder / SPEC).read_bytes()), open_pieces(str(folder))
    if runtime == "cpu":
        from decalage.translator.packed import PackedNetwork

        return Engine(spec, pieces, PackedNetwork(spec, folder, threads))
    from decalage.translator.on_torch import BoundNetwork

    return Engine(spec, pieces, BoundNetwork(spec, folder, "cuda", _batch_tokens(is_live) // 2))


def _batch_tokens(is_live: bool) -> int:
    import torch

    fitting = torch.cuda.get_device_properties().total_memory // _GPU_BYTES_A_TOKEN
    return int(min(fitting, LIVE_BATCH_TOKENS) if is_live else fitting)
