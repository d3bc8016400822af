"""The one training loop."""

import copy
import itertools
import math
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as distributed
from torch.optim.swa_utils import get_ema_multi_avg_fn

from lle.checkpoints import Checkpoint, save_checkpoint
from lle.checks import as_path, check_type
from lle.devices import choose_device
from lle.errors import LleError, explained
from lle.media.picture import Picture
from lle.media.write import save_picture
from lle.network import Network
from lle.parallel import ranks
from lle.training.feeding import batches_ahead
from lle.training.job import Job, new_job, provenance, stored_job
from lle.training.options import TrainingOptions
from lle.training.sampling import Sampler
from lle.training.trainer import StageTrainer
from lle.training.validation import validate

SECONDS_BETWEEN_SAVES = 120
STEPS_BETWEEN_VALIDATIONS = 1000
STEPS_A_VALIDATION_PICTURE = 20  # keeps validation a small part of a short run


@dataclass(frozen=True)
class Progress:
    step: int
    steps: int
    row: dict[str, Any]  # as in log.csv; empty before the first step
    data: dict[str, int]
    device: str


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
    return _train(options, as_path("output", output), resume, choose_device(device), stop or threading.Event())


def _train(
    options: TrainingOptions, output: Path, resume: bool, device: torch.device, stop: threading.Event
) -> Iterator[Progress]:
    with explained("cannot train"), _process_group(device):
        job = stored_job(options, output) if resume else new_job(options, output, ranks()[1], device.type == "cuda")
        _anywhere(device, False)  # every rank has seen the folder empty before the first one writes to it
        yield from _Run(job, device, resume).steps(stop)


class _Run:
    def __init__(self, job: Job, device: torch.device, resume: bool) -> None:
        self.job, self.folder, self.device = job, job.folder, device
        self.leads = ranks()[0] == 0
        job.parts.to(device=device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average: Network = copy.deepcopy(job.network)
        self.averaged_and_live = [
            [t for t in network.state_dict().values() if t.is_floating_point()]
            for network in (self.average, job.network)
        ]
        self.step, self.total = 0, sum(stage.steps for stage in job.recipe.stages)
        self.log: list[dict[str, Any]] = []
        self.optimisers: list[dict[str, Any]] = []
        if resume:
            state, self.log = self.folder.load()
            self.step, self.optimisers = state["step"], state["optimisers"]
            job.parts.load_state_dict(state["parts"], strict=False)
            self.average.load_state_dict(state["average"])
        elif self.leads:
            self._save(None)
            self.folder.write_settings(job.settings)
        self.saved_step, self.saved_at = self.step, time.monotonic()

    def steps(self, stop: threading.Event) -> Iterator[Progress]:
        job = self.job
        yield self._progress({})
        ends = itertools.accumulate(stage.steps for stage in job.recipe.stages)
        for stage, end in zip(job.recipe.stages, ends):
            if self.step >= end:
                continue
            trainer = StageTrainer(job.parts, stage, self.device, job.settings["bfloat16"])
            if self.step > end - stage.steps:
                trainer.restore(self.optimisers)
            sampler = Sampler(
                job.dataset, stage, job.network, job.recipe.simulated_share, job.settings["seed"], *ranks()
            )
            with closing(batches_ahead(sampler, range(self.step, end), self.device)) as batches:
                while self.step < end:
                    row = self._advance(trainer, batches, self.step - (end - stage.steps))
                    due = time.monotonic() - self.saved_at > SECONDS_BETWEEN_SAVES or self.step == end
                    stopping = _anywhere(self.device, stop.is_set())
                    if self.leads and (due or stopping):
                        self._save(trainer)
                    yield self._progress(row)
                    if stopping and self.step < self.total:
                        return
        if self.leads:
            network = self.average
            checkpoint = Checkpoint(network.name, network.state_dict(), network.stored_settings(), provenance(job))
            save_checkpoint(self.folder.weights, checkpoint)

    def _advance(self, trainer: StageTrainer, batches: Iterator[Any], index: int) -> dict[str, Any]:
        started = time.perf_counter()
        batch = next(batches)
        loaded = time.perf_counter()
        # Seeding each step stands in for storing the random state.
        torch.manual_seed(
            int(np.random.default_rng([self.job.settings["seed"], self.step, ranks()[0]]).integers(2**62))
        )
        losses = trainer.step(batch, index)
        if _anywhere(self.device, math.isnan(losses["generator"])):
            raise LleError(
                f"the loss is not finite at step {self.step + 1}; {self.folder.name} keeps the good state of step "
                f"{self.saved_step}. Start again with a lower --rate-scale"
            )
        get_ema_multi_avg_fn(min(self.job.recipe.average, (1 + index) / (10 + index)))(*self.averaged_and_live, None)
        self.step += 1
        times = {"seconds": time.perf_counter() - started, "data_seconds": loaded - started}
        row = {"step": self.step, "stage": trainer.stage.name} | times | losses
        stage_ends = index + 1 == trainer.stage.steps
        if stage_ends:  # the next stage builds on what this one delivers
            self.job.network.load_state_dict(self.average.state_dict())
        if self.leads and (stage_ends or self.step % STEPS_BETWEEN_VALIDATIONS == 0):
            most = max(2, self.total // STEPS_A_VALIDATION_PICTURE)
            scores, sheet = validate(self.average, self.job.dataset, self.device, most)
            save_picture(self.folder.preview(self.step), Picture(sheet))
            row |= scores
        self.log.append(row)
        return row

    def _save(self, trainer: StageTrainer | None) -> None:
        parts = {name: t for name, t in self.job.parts.state_dict().items() if not name.startswith("features.")}
        state = {"parts": parts, "average": self.average.state_dict(), "optimisers": trainer.state() if trainer else []}
        self.folder.save(state | {"step": self.step}, self.log)
        self.saved_step, self.saved_at = self.step, time.monotonic()

    def _progress(self, row: dict[str, Any]) -> Progress:
        return Progress(self.step, self.total, row, self.job.dataset.counts(), str(self.device))


@contextmanager
def _process_group(device: torch.device) -> Iterator[None]:
    if ranks()[1] == 1:
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def _anywhere(device: torch.device, flag: bool) -> bool:
    """Whether any rank raised the flag, so that all stop at one step."""
    if not distributed.is_initialized():
        return flag
    count = torch.tensor(float(flag), device=device)
    distributed.all_reduce(count)
    return bool(count)
