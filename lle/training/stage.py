"""Getting the networks ready for a stage: what is trained, by which optimiser, and the pass that gives gradients."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from lle.runtime.replay import Replayed, Tensors
from lle.training.muon import Muon
from lle.training.plan import Batch, Loss, Optimiser, Stage, Terms

GRADIENT = "gradient"


class Objective(nn.Module):
    """The whole loss as one forward pass, which is what DistributedDataParallel needs."""

    def __init__(self, parts: nn.ModuleDict, loss: Loss) -> None:
        super().__init__()
        self.parts, self.loss = parts, loss

    def forward(self, batch: Batch) -> Terms:
        return self.loss(self.parts, batch)


class Prepared(NamedTuple):
    optimisers: list[torch.optim.Optimizer]
    backward: Callable[
        [Tensors], Tensors
    ]  # leaves clipped gradients; returns the loss terms, and their size as GRADIENT


def prepare_stage(parts: nn.ModuleDict, stage: Stage, fresh_norms: tuple[str, ...], bfloat16: bool) -> Prepared:
    groups = _unfreeze(parts, stage, fresh_norms)
    objective: nn.Module = Objective(parts, stage.loss)
    if distributed := torch.distributed.is_initialized():
        objective = DistributedDataParallel(objective, find_unused_parameters=True)
    backward = partial(_backward, objective, stage, groups, bfloat16)
    optimisers = [_optimiser(plan, group) for plan, group in zip(stage.optimisers, groups)]
    return Prepared(optimisers, Replayed(backward) if stage.loss.replayable and not distributed else backward)


def _backward(
    objective: nn.Module, stage: Stage, groups: list[list[nn.Parameter]], bfloat16: bool, samples: Tensors
) -> Tensors:
    objective.zero_grad()
    batch = Batch.of(samples)
    with torch.autocast(batch.dark.device.type, torch.bfloat16, enabled=bfloat16, cache_enabled=False):
        terms = {name: term.float() for name, term in objective(batch).items()}
    torch.stack(list(terms.values())).sum().backward()
    norms = [nn.utils.clip_grad_norm_(group, plan.clip or math.inf) for plan, group in zip(stage.optimisers, groups)]
    return {name: term.detach() for name, term in terms.items()} | {GRADIENT: torch.stack(norms).sum()}


def _optimiser(plan: Optimiser, parameters: list[nn.Parameter]) -> torch.optim.Optimizer:
    if plan.muon:
        return Muon(parameters, plan.betas[0], plan.decay)
    groups: list[dict[str, Any]] = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": plan.decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0 if plan.decoupled else plan.decay},
    ]
    return (torch.optim.AdamW if plan.decoupled else torch.optim.Adam)(groups, betas=plan.betas, foreach=True)


def _unfreeze(parts: nn.ModuleDict, stage: Stage, fresh_norms: tuple[str, ...]) -> list[list[nn.Parameter]]:
    """Freeze all but the stage's modules, and return each optimiser's parameters."""
    parts.requires_grad_(False).eval().zero_grad()
    groups = []
    for plan in stage.optimisers:
        modules = {name: parts.get_submodule(name) for name in plan.modules}
        free = [p for module in modules.values() for p in module.parameters() if not p.requires_grad]
        groups.append([p for p in free if p.ndim > 1 or not plan.muon])
        for parameter in groups[-1]:
            parameter.requires_grad_()
        for name, module in modules.items():
            module.train(not (stage.frozen_norm and name.startswith("network")))
    for norm in map(parts["network"].get_submodule, fresh_norms):
        norm.train(norm.get_parameter("weight").requires_grad)
    return groups
