"""Turning options, or a stored run, into everything that the loop needs."""

import json
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from torch import nn

from lle.base.errors import LleError, reason, some_of
from lle.base.files import checksum, resolved
from lle.base.parallel import ranks
from lle.base.stored import to_data
from lle.base.version import __version__
from lle.methods.networks import network_class
from lle.methods.table import method_info
from lle.runtime.network import Network
from lle.training.data.dataset import Dataset, Store, prepare_data
from lle.training.data.sampling import Sampler
from lle.training.data.tone_sampling import ToneSampler
from lle.training.data.unpaired_sampling import UnpairedNoiseSampler, UnpairedToneSampler
from lle.training.options import FOLDERS, TrainingOptions
from lle.training.plan import THUMBNAILS_ONLY, Recipe, Stage
from lle.training.run import SETTINGS, RunFolder, read_settings
from lle.training.settings import decide_settings
from lle.training.start import Start, bundled_method
from lle.training.stored import FORMAT_VERSION, stored_recipe

MOVABLE = (*FOLDERS, "features", "steps", "epochs")
SAMPLERS = {"tone": ToneSampler, "unpaired-tone": UnpairedToneSampler, "unpaired-noise": UnpairedNoiseSampler}


@dataclass(frozen=True)
class Job:
    folder: RunFolder
    recipe: Recipe
    dataset: Dataset
    network: Network
    parts: nn.ModuleDict  # the network and the helpers of every stage
    settings: dict[str, Any]  # as in settings.json
    notes: list[str] = field(default_factory=list)


def new_job(options: TrainingOptions, output: Path, processes: int, on_gpu: bool) -> Job:
    RunFolder.claim(output, resume=False)  # before the slow work
    recipe, start = decide_settings(options)
    network, parts = _build(recipe, options.seed or 0)
    fresh_norms, notes = _take_over(network, start) if start else ((), [])
    dataset = prepare_data(recipe.data, options.dark, options.bright, output, Store(), options.tone_only, options.pairs)
    recipe = recipe.sized(_size_of(dataset), options.steps, processes, options.epochs)
    recipe = replace(recipe, fresh_norms=fresh_norms)
    if options.tone_only and all(stage.crop != THUMBNAILS_ONLY for stage in recipe.stages):
        raise LleError("--tone-only needs a stage on thumbnails, and this run has none; leave it out")
    settings = {
        "format_version": FORMAT_VERSION,
        "options": _plain(options),
        "recipe": to_data(recipe),
        "seed": options.seed or 0,
        "bfloat16": on_gpu if options.bfloat16 is None else options.bfloat16,
        "data": dataset.counts() | {"fingerprint": dataset.fingerprint},
        "init_sha256": start and checksum(start.path),
        "versions": {"lle": __version__, "torch": version("torch")},
    }
    folder = RunFolder.claim(output, False, dataset.paths)
    return _checked(Job(folder, recipe, dataset, network, parts, settings, notes))


def stored_job(options: TrainingOptions, output: Path, processes: int) -> Job:
    """Options may be repeated but not changed. Only the files may have moved, and the run may get longer."""
    settings, given = read_settings(output), _plain(options)
    try:
        recipe = stored_recipe(settings["recipe"], settings["format_version"])
        changed = [name for name, value in given.items() if _differs(name, value, settings["options"].get(name))]
    except (KeyError, TypeError, AttributeError) as error:
        raise LleError(f"cannot resume: {output / SETTINGS} is damaged ({reason(error)})") from error
    if changed:
        raise LleError(f"--{changed[0].replace('_', '-')} differs from the run in {output}; leave it out to resume")
    recipe = replace(recipe, features=options.features or recipe.features)
    dark, bright, *more = (list(map(Path, given[name] or settings["options"].get(name, ()))) for name in FOLDERS)
    dataset = prepare_data(recipe.data, dark, bright, output, Store(), *more)
    if not _has_same_pictures(dataset, settings):
        raise LleError(f"the pictures have changed since {output} began; train into another folder")
    if options.steps or options.epochs:
        *others, last = recipe.stages
        if options.steps:
            extra = options.steps - recipe.steps
        else:
            extra = recipe.sized(_size_of(dataset), None, processes, options.epochs).stages[-1].steps - last.steps
        if extra < 0:
            raise LleError(f"the run in {output} has {recipe.steps} steps; it can get longer, but not shorter")
        recipe = replace(recipe, stages=(*others, replace(last, steps=last.steps + extra)))
        settings["options"] |= {"steps": options.steps, "epochs": options.epochs}
        settings["recipe"]["stages"][-1]["steps"] += extra
    network, parts = _build(recipe, settings["seed"])
    return _checked(Job(RunFolder.claim(output, True, dataset.paths), recipe, dataset, network, parts, settings))


def sampler_of(job: Job, stage: Stage) -> Sampler:
    kind = SAMPLERS.get(stage.data, Sampler)
    share = job.recipe.simulated_share if stage.simulated_share is None else stage.simulated_share
    return kind(job.dataset, stage, job.network, share, job.settings["seed"], *ranks())


def provenance(job: Job) -> dict[str, Any]:
    """What a weights file says about its training. It holds no path, as such files get passed around."""
    recipe = to_data(replace(job.recipe, features=Path(job.recipe.features).name))
    facts = {name: value for name, value in job.settings.items() if name != "options"}
    return facts | {"format_version": FORMAT_VERSION, "recipe": recipe}


def _checked(job: Job) -> Job:
    """A late stage without pictures must not cost the hours of the early ones."""
    for stage in job.recipe.stages:
        sampler_of(job, stage).check()
    return job


def _size_of(dataset: Dataset) -> int:
    return len(dataset.pairs or dataset.dark or dataset.bright)


def _differs(name: str, given: Any, stored: Any) -> bool:
    if name in MOVABLE or given in (None, [], stored):
        return False
    if name == "method" and stored:
        return method_info(given) != method_info(stored)
    # Version 1 stored a bundled method's name as a path.
    return not (name == "init" and stored and given == Path(stored).name)


def _has_same_pictures(dataset: Dataset, settings: dict[str, Any]) -> bool:
    """Version 1 took its fingerprint from deep and profiled pictures cut to 8 bits, so those can only be counted."""
    if settings["format_version"] == 1 and dataset.is_deep:
        return len(dataset.paths) >= sum(settings["data"][name] for name in dataset.counts())
    return dataset.fingerprint == settings["data"]["fingerprint"]


def _build(recipe: Recipe, seed: int) -> tuple[Network, nn.ModuleDict]:
    torch.manual_seed(seed)
    network = network_class(method_info(recipe.method)).from_settings(recipe.settings or {})
    helpers: dict[str, nn.Module] = {}
    for stage in recipe.stages:
        helpers = stage.loss.helpers(recipe.features) | helpers
    return network, nn.ModuleDict({"network": network} | helpers)


def _take_over(network: Network, start: Start) -> tuple[tuple[str, ...], list[str]]:
    """Copy the weights that both have. Returns the BatchNorms that need statistics, and notes on the other parts."""
    own, theirs = network.state_dict(), start.network.state_dict()
    shared = {key: tensor for key, tensor in theirs.items() if key in own}
    if not shared or any(tensor.shape != own[key].shape for key, tensor in shared.items()):
        raise LleError(
            f"{start.name} has another shape than these options ask for; leave out --shape, --kernel and --curve"
        )
    network.load_state_dict(shared, strict=False)
    added, dropped = _parts(own.keys() - theirs.keys(), theirs), _parts(theirs.keys() - own.keys(), own)
    notes = [f"these parts are not in {start.name}, and start fresh: {some_of(added)}"] * bool(added)
    notes += [f"these trained parts of {start.name} are dropped, so it starts worse: {some_of(dropped)}"] * bool(
        dropped
    )
    # Once a part is dropped, the statistics of all the others are out of date.
    norms = (name for name, module in network.named_modules() if isinstance(module, nn.BatchNorm2d))
    return tuple(name for name in norms if dropped or f"{name}.running_mean" not in theirs), notes


def _parts(keys: set[str], others: dict[str, Any]) -> list[str]:
    """The largest modules that hold these tensors and none of the others."""

    def parents(key: str) -> list[str]:
        return [".".join(key.split(".")[: depth + 1]) for depth in range(key.count(".") + 1)]

    common = {parent for key in others for parent in parents(key)}
    return sorted({next(parent for parent in parents(key) if parent not in common) for key in keys})


def _plain(options: TrainingOptions) -> dict[str, Any]:
    """Paths are resolved, so that a run resumes from any folder."""
    bundled = options.init and bundled_method(options.init)
    given = asdict(options) | ({"init": bundled.name} if bundled else {})
    return json.loads(json.dumps(given, default=lambda path: str(resolved(path))))
