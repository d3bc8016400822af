"""The one training loop."""

import copy
import itertools
import math
import threading
import time
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.optim.swa_utils import get_ema_multi_avg_fn

from lle.base.checks import as_path, check_type
from lle.base.errors import LleError, explained
from lle.base.parallel import ranks
from lle.media.picture import Picture
from lle.media.write import save_picture
from lle.runtime.checkpoints import Checkpoint, save_checkpoint
from lle.runtime.devices import choose_device
from lle.training.data.feeding import batches_ahead
from lle.training.job import Job, new_job, provenance, sampler_of, stored_job
from lle.training.options import TrainingOptions
from lle.training.processes import anywhere, process_group
from lle.training.stage import GRADIENT, prepare_stage
from lle.training.validation import validate

SECONDS_BETWEEN_SAVES = 120
STEPS_BETWEEN_VALIDATIONS = (200, 1000)  # a tenth of the run, within these
STEPS_A_VALIDATION_PICTURE = 20  # keeps validation a small part of a short run


@dataclass(frozen=True)
class Progress:
    step: int
    steps: int
    row: dict[str, Any]  # as in log.csv; empty before the first step
    data: dict[str, int]
    device: str
    notes: list[str]  # on parts that differ from those of `init`
    pairing: list[str]
    mode: str


def train(
    options: TrainingOptions,
    output: Path | str,
    resume: bool = False,
    device: str = "auto",
    stop: threading.Event | None = None,
) -> Iterator[Progress]:
    """Yield once the data is checked and after every step. Setting `stop` saves and ends the run early."""
    check_type("options", options, TrainingOptions, "TrainingOptions")
    check_type("stop", stop, threading.Event | None, "a threading.Event")
    folder, chosen = as_path("output", output), choose_device(device)

    def run() -> Iterator[Progress]:
        with explained("cannot train"), process_group(chosen):
            on_gpu = chosen.type == "cuda"
            job = stored_job(options, folder, ranks()[1]) if resume else new_job(options, folder, ranks()[1], on_gpu)
            anywhere(chosen, False)  # every rank has seen the folder empty before the first one writes to it
            with job.folder.held() if ranks()[0] == 0 else nullcontext():
                yield from _steps(job, chosen, resume, stop or threading.Event())

    return run()


def _steps(job: Job, device: torch.device, resume: bool, stop: threading.Event) -> Iterator[Progress]:
    recipe, folder, seed, rank = job.recipe, job.folder, job.settings["seed"], ranks()[0]
    total = recipe.steps
    interval = int(np.clip(total // 10, *STEPS_BETWEEN_VALIDATIONS))
    job.parts.to(device=device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    average = copy.deepcopy(job.network)  # what the run delivers
    averaged, live = (
        [t for t in each.state_dict().values() if t.is_floating_point()] for each in (average, job.network)
    )

    if not resume and rank == 0:
        folder.begin(job.settings, job.parts, average)
    stored_optimisers, log = folder.load(job.parts, average) if resume else ([], [])
    if len(log) > total:
        raise LleError(f"cannot resume {folder.name}: its checkpoint is at step {len(log)}, but its run has {total}")
    if resume and rank == 0 and len(log) < total:  # it may have got longer
        folder.write_settings(job.settings)
    saved_step, saved_at = len(log), time.monotonic()
    counts, rules = job.dataset.counts(), job.dataset.rules
    progress = Progress(len(log), total, {}, counts, str(device), job.notes, rules, recipe.mode)
    yield progress

    for stage, end in zip(recipe.stages, itertools.accumulate(stage.steps for stage in recipe.stages)):
        first, steps = end - stage.steps, range(len(log), end)
        if not steps:
            continue
        optimisers, backward = prepare_stage(job.parts, stage, recipe.fresh_norms, job.settings["bfloat16"])
        for optimiser, state in zip(optimisers, stored_optimisers if steps.start > first else ()):
            optimiser.load_state_dict(state)
        with closing(batches_ahead(sampler_of(job, stage), steps, device)) as batches:
            for step in steps:
                # The batch. Seeding each step stands in for storing the random state.
                started, done = time.perf_counter(), step + 1
                samples = {name: t.to(device, non_blocking=t.is_pinned()) for name, t in next(batches).items()}
                data_seconds = time.perf_counter() - started
                torch.manual_seed(int(np.random.default_rng([seed, step, rank]).integers(2**62)))

                # The losses and their gradients.
                found = backward(samples)
                terms = dict(zip(found, torch.stack(list(found.values())).tolist()))
                if anywhere(device, not math.isfinite(terms.pop(GRADIENT) + sum(terms.values()))):
                    raise LleError(
                        f"the loss is not finite at step {done}; {folder.name} keeps the good state of step "
                        f"{saved_step}. Start again with a lower --rate-scale"
                    )

                # The weights and their moving average. The next stage builds on what this one delivers.
                for plan, optimiser in zip(stage.optimisers, optimisers):
                    for group in optimiser.param_groups:
                        group["lr"] = plan.rate_at((step - first) / stage.steps)
                    optimiser.step()
                decay = min(recipe.average, (1 + step - first) / (2 + stage.lateness + step - first))
                get_ema_multi_avg_fn(decay)(averaged, live, None)
                if done == end < total:
                    job.network.load_state_dict(average.state_dict())

                # The record.
                times = {"seconds": time.perf_counter() - started, "data_seconds": data_seconds}
                own_loss = sum(value for name, value in terms.items() if name != "discriminator")
                row = {"step": done, "stage": stage.name, **times, "generator": own_loss, **terms}
                if rank == 0 and (done == end or done % interval == 0):
                    scores, sheet = validate(average, job.dataset, device, max(2, total // STEPS_A_VALIDATION_PICTURE))
                    save_picture(folder.preview(done), Picture(sheet))
                    row |= scores
                log.append(row)
                stopping = anywhere(device, stop.is_set())
                if rank == 0 and (stopping or done == end or time.monotonic() - saved_at > SECONDS_BETWEEN_SAVES):
                    folder.save(job.parts, average, optimisers, log)
                    saved_step, saved_at = done, time.monotonic()
                yield replace(progress, step=done, row=row)
                if stopping and done < total:
                    return

    if rank == 0:
        weights = Checkpoint(average.name, average.state_dict(), average.stored_settings(), provenance(job))
        save_checkpoint(folder.weights, weights)
