"""Turning options, or a stored run, into everything that the loop needs."""

import json
import os
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from torch import nn

from lle.checkpoints import Checkpoint
from lle.errors import LleError
from lle.files import checksum, resolved
from lle.methods.networks import network_class, read_weights
from lle.methods.table import METHODS, method_info
from lle.network import Network
from lle.training.data import Dataset, Store, prepare_data
from lle.training.options import TrainingOptions
from lle.training.plan import Recipe
from lle.training.recipes import choose_recipe, recipe_from_data, recipe_to_data
from lle.training.run import RunFolder, read_settings


@dataclass(frozen=True)
class Job:
    folder: RunFolder
    recipe: Recipe
    dataset: Dataset
    network: Network
    parts: nn.ModuleDict  # the network and the helpers of every stage
    settings: dict[str, Any]  # as in settings.json


def new_job(options: TrainingOptions, output: Path, processes: int, on_gpu: bool) -> Job:
    RunFolder.claim(output, resume=False)  # before the slow work
    start_file = _start_file(options.init)
    start = read_weights(start_file, method_info(options.method) if options.method else None) if start_file else None
    recipe = choose_recipe(options, start)
    network, parts = _build(recipe, options.seed or 0)
    if start:
        _take_over(network, start, options.init)
    dataset = prepare_data(recipe.stages[0].data, options.dark, options.bright, output, Store())
    recipe = recipe.sized(len(dataset.pairs or dataset.dark or dataset.bright), options.steps, processes)
    settings = {
        "options": _plain(options),
        "recipe": recipe_to_data(recipe),
        "seed": options.seed or 0,
        "bfloat16": on_gpu if options.bfloat16 is None else options.bfloat16,
        "data": dataset.counts() | {"fingerprint": dataset.fingerprint},
        "init_sha256": start_file and checksum(start_file),
        "versions": {name: version(name) for name in ("lle", "torch")},
    }
    return Job(RunFolder.claim(output, False, dataset.paths), recipe, dataset, network, parts, settings)


def stored_job(options: TrainingOptions, output: Path) -> Job:
    """Options may be repeated but not changed. Only the folders and the feature file may have moved."""
    settings, given = read_settings(output), _plain(options)
    movable = ("dark", "bright", "features")
    for name, value in given.items():
        if name not in movable and value not in (None, [], settings["options"].get(name)):
            raise LleError(f"--{name.replace('_', '-')} differs from the run in {output}; leave it out to resume")
    recipe = recipe_from_data(settings["recipe"])
    recipe = replace(recipe, features=options.features or recipe.features)
    dark, bright = ([Path(path) for path in given[side] or settings["options"][side]] for side in movable[:2])
    dataset = prepare_data(recipe.stages[0].data, dark, bright, output, Store())
    if not _has_same_pictures(dataset, settings):
        raise LleError(f"the pictures have changed since {output} began; start a new run with --init instead")
    return Job(
        RunFolder.claim(output, True, dataset.paths), recipe, dataset, *_build(recipe, settings["seed"]), settings
    )


def _has_same_pictures(dataset: Dataset, settings: dict[str, Any]) -> bool:
    """Version 1 took its fingerprint from deep and profiled pictures cut to 8 bits, so those can only be counted."""
    if settings["format_version"] == 1 and dataset.is_deep:
        return len(dataset.paths) >= sum(settings["data"][name] for name in dataset.counts())
    return dataset.fingerprint == settings["data"]["fingerprint"]


def provenance(job: Job) -> dict[str, Any]:
    """What a weights file says about its training. It holds no path, as such files get passed around."""
    recipe = job.settings["recipe"] | {"features": Path(job.recipe.features).name}
    return {name: value for name, value in job.settings.items() if name != "options"} | {"recipe": recipe}


def _build(recipe: Recipe, seed: int) -> tuple[Network, nn.ModuleDict]:
    torch.manual_seed(seed)
    network = network_class(method_info(recipe.method)).from_settings(recipe.settings)
    helpers: dict[str, nn.Module] = {}
    for stage in recipe.stages:
        helpers = stage.loss.helpers(recipe.features) | helpers
    return network, nn.ModuleDict({"network": network} | helpers)


def _start_file(init: Path | None) -> Path | None:
    """`--init` takes a file, or the name of a method with bundled weights."""
    bundled = init and not os.path.isfile(init) and str(init) in METHODS and METHODS[str(init)].weights  # noqa: PTH113
    return bundled or init


def _take_over(network: Network, start: Checkpoint, name: Path | None) -> None:
    """Parts that the options added start fresh, and parts that they removed are dropped."""
    own = network.state_dict()
    shared = {key: tensor for key, tensor in start.tensors.items() if key in own}
    if not shared or any(tensor.shape != own[key].shape for key, tensor in shared.items()):
        raise LleError(f"{name} has another shape than these options ask for; leave out --shape, --kernel and --curve")
    network.load_state_dict(shared, strict=False)


def _plain(options: TrainingOptions) -> dict[str, Any]:
    return json.loads(json.dumps(asdict(options), default=lambda path: str(resolved(path))))
