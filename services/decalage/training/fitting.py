"""The loop that every trained model shares: a schedule, progress and checkpoints."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from tqdm import trange

from decalage.errors import UserError
from decalage.models import delta

CHECKPOINT = "checkpoint.pt"
CHECKPOINT_STEPS = 100


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    settings: str
    """A run resumes only from a checkpoint with the same ones."""

    def rate(self, step: int) -> float:
        """A short warm-up, then a straight line down to zero."""
        return self.learning_rate * min((step + 1) / 50, 1.0) * (1 - step / self.steps)


def frozen(model: nn.Module, device: str) -> None:
    """Freeze a base model, in bfloat16 unless the processor would have to emulate that."""
    model.requires_grad_(False)
    if (
        torch.cuda.is_bf16_supported()
        if device == "cuda"
        else torch.cpu._is_avx512_bf16_supported()
    ):
        model.bfloat16()


def fit(
    model: nn.Module, losses: Callable[[int], Iterator[Tensor]], schedule: Schedule, weights: Path
) -> None:
    """Train what is not frozen, and keep it in `weights`. `losses` yields from a given step on."""
    parameters = delta.trained(model)
    optimizer = torch.optim.AdamW(parameters.values(), betas=(0.9, 0.98), fused=True)
    checkpoint, done = weights.with_name(CHECKPOINT), 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, "cpu", weights_only=True)
        if saved.get("settings", schedule.settings) != schedule.settings:
            raise UserError(
                f"{weights.parent} holds a run with other settings: {saved['settings']}"
            )
        model.load_state_dict(saved["parameters"], strict=False)
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["steps"]

    progress = trange(done, schedule.steps, initial=done, total=schedule.steps, mininterval=5)
    recent = []
    for step, loss in zip(progress, losses(done), strict=False):
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(parameters.values(), 1.0)
        optimizer.param_groups[0]["lr"] = schedule.rate(step)
        optimizer.step()
        optimizer.zero_grad()
        recent.append(loss.detach())
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == schedule.steps:
            progress.set_postfix(loss=torch.stack(recent).mean().item())
            recent.clear()
            state = {"parameters": parameters, "optimizer": optimizer.state_dict()}
            unfinished = checkpoint.with_suffix(".new")
            torch.save({**state, "steps": step + 1, "settings": schedule.settings}, unfinished)
            unfinished.replace(checkpoint)
            save_file(delta.stored(model), weights)
