"""The networks and optimisers of one stage, and a step on them."""

import math
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from lle.replay import Replayed, Tensors
from lle.training.plan import Batch, Loss, Optimiser, Stage, Terms


class Objective(nn.Module):
    """The whole loss as one forward pass, which is what DistributedDataParallel needs."""

    def __init__(self, parts: nn.ModuleDict, loss: Loss) -> None:
        super().__init__()
        self.parts, self.loss = parts, loss

    def forward(self, batch: Batch) -> Terms:
        return self.loss(self.parts, batch)


class StageTrainer:
    def __init__(self, parts: nn.ModuleDict, stage: Stage, device: torch.device, bfloat16: bool) -> None:
        self.stage, self.device = stage, device
        self.groups = _unfreeze(parts, stage)
        self.optimisers = [_optimiser(plan, group) for plan, group in zip(stage.optimisers, self.groups)]
        self.objective: nn.Module = Objective(parts, stage.loss)
        if distributed := torch.distributed.is_initialized():
            self.objective = DistributedDataParallel(self.objective, find_unused_parameters=True)
        backward = partial(_backward, self.objective, stage, self.groups, bfloat16)
        self._gradients = Replayed(backward) if stage.loss.replayable and not distributed else backward

    def step(self, samples: Tensors, index: int) -> dict[str, float]:
        """The loss terms. If one of them or a gradient is not finite, "generator" is NaN and no weight moves."""
        found = self._gradients({name: t.to(self.device, non_blocking=t.is_pinned()) for name, t in samples.items()})
        values = dict(zip(found, torch.stack(list(found.values())).tolist()))
        if not math.isfinite(values.pop("gradient") + sum(values.values())):
            return {"generator": math.nan} | values
        for plan, optimiser in zip(self.stage.optimisers, self.optimisers):
            for group in optimiser.param_groups:
                group["lr"] = plan.rate_at(index / self.stage.steps)
            optimiser.step()
        return {"generator": sum(value for name, value in values.items() if name != "discriminator")} | values

    def state(self) -> list[dict[str, Any]]:
        return [optimiser.state_dict() for optimiser in self.optimisers]

    def restore(self, states: list[dict[str, Any]]) -> None:
        for optimiser, state in zip(self.optimisers, states):
            optimiser.load_state_dict(state)


def _backward(
    objective: nn.Module, stage: Stage, groups: list[list[nn.Parameter]], bfloat16: bool, samples: Tensors
) -> Tensors:
    """Leave clipped gradients on the parameters, and return the loss terms and the gradients' size."""
    objective.zero_grad()
    batch = Batch.of(samples)
    with torch.autocast(batch.dark.device.type, torch.bfloat16, enabled=bfloat16, cache_enabled=False):
        terms = {name: term.float() for name, term in objective(batch).items()}
    torch.stack(list(terms.values())).sum().backward()
    norms = [nn.utils.clip_grad_norm_(group, plan.clip or math.inf) for plan, group in zip(stage.optimisers, groups)]
    return {name: term.detach() for name, term in terms.items()} | {"gradient": torch.stack(norms).sum()}


def _optimiser(plan: Optimiser, parameters: list[nn.Parameter]) -> torch.optim.Optimizer:
    groups: list[dict[str, Any]] = [
        {"params": [p for p in parameters if p.ndim > 1]},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0 if plan.decoupled else plan.decay},
    ]
    kind = torch.optim.AdamW if plan.decoupled else torch.optim.Adam
    return kind(groups, betas=plan.betas, weight_decay=plan.decay, foreach=True)


def _unfreeze(parts: nn.ModuleDict, stage: Stage) -> list[list[nn.Parameter]]:
    """Freeze all but the stage's modules, and return each optimiser's parameters."""
    parts.requires_grad_(False).eval().zero_grad()
    groups = []
    for plan in stage.optimisers:
        modules = {name: parts.get_submodule(name) for name in plan.modules}
        groups.append([p for module in modules.values() for p in module.parameters() if not p.requires_grad])
        for name, module in modules.items():
            module.requires_grad_(True).train(not (stage.frozen_norm and name.startswith("network")))
    return groups
