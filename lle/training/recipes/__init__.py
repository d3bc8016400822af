"""Choosing a recipe, and storing it as plain data."""

from dataclasses import asdict, replace
from pkgutil import resolve_name
from typing import Any

from lle.checkpoints import Checkpoint
from lle.errors import LleError
from lle.gan.generator import Generator
from lle.gan.settings import SHAPES, VARIANTS, GeneratorSettings
from lle.methods.networks import network_class
from lle.methods.table import MethodInfo, method_info
from lle.training.options import TrainingOptions
from lle.training.plan import THUMBNAILS_ONLY, Loss, Optimiser, Recipe, Stage
from lle.training.recipes import lsgan

__all__ = ["choose_recipe", "recipe_from_data", "recipe_to_data"]

GENERATOR_OPTIONS = ("shape", "variant", "kernel", "curve", "bottleneck_attention", "discriminator")


def choose_recipe(options: TrainingOptions, start: Checkpoint | None) -> Recipe:
    """The named recipe for the method, with the options laid over it."""
    info = method_info(options.method or (start.network if start else "compact"))
    if start and start.network != network_class(info).name:
        raise LleError(f"{options.init} holds {start.network} weights, which do not fit {info.name}")
    _check_choice("recipe", options.recipe, ("default", "long", "paper"))
    _check_choice("mode", options.mode, ("supervised", "unsupervised"))
    paired = (options.mode or info.name) != "unsupervised"
    if options.recipe == "long" and not (info.kind == "ours" and paired):
        raise LleError("--recipe long is for supervised training of our generator; raise --steps instead")
    recipe = _ours(info, options, start, paired) if info.kind == "ours" else _theirs(info, options)
    stages = [stage for stage in recipe.stages if not options.stages or stage.name in options.stages]
    for name in options.stages:
        _check_choice("stage", name, [stage.name for stage in recipe.stages])
    overridden = tuple(_overridden(stage, options) for stage in stages)
    return replace(recipe, stages=overridden, features=options.features or recipe.features)


def _ours(info: MethodInfo, options: TrainingOptions, start: Checkpoint | None, paired: bool) -> Recipe:
    settings = _settings(info, options, start)
    if options.recipe == "paper":
        recipe = lsgan.paper(settings, paired)
    elif options.recipe == "long":
        recipe = lsgan.long(settings, fine_tune=start is not None)
    else:
        recipe = (lsgan.supervised if paired else lsgan.unsupervised)(settings, fine_tune=start is not None)
    _check_choice("discriminator", options.discriminator, ("transformer", "cnn"))
    switches: Any = {"plain_discriminator": options.discriminator == "cnn", "discriminator_kernel": options.kernel or 5}
    return replace(recipe, stages=tuple(replace(s, loss=replace(s.loss, **switches)) for s in recipe.stages))


def _settings(info: MethodInfo, options: TrainingOptions, start: Checkpoint | None) -> GeneratorSettings:
    _check_choice("shape", options.shape, SHAPES)
    _check_choice("variant", options.variant, VARIANTS)
    if start and not options.shape:
        settings = Generator.from_settings(start.settings).settings
    else:
        as_published = options.recipe == "paper" or options.variant or info.name == "supervised"
        settings = SHAPES[options.shape or ("paper" if as_published else "compact")]
    given: Any = {name: getattr(options, name) for name in ("kernel", "curve", "bottleneck_attention")}
    settings = replace(settings, **{name: value for name, value in given.items() if value is not None})
    return settings.variant(options.variant) if options.variant else settings


def _theirs(info: MethodInfo, options: TrainingOptions) -> Recipe:
    name = network_class(info).name.replace("-", "_")
    if given := [option for option in GENERATOR_OPTIONS if getattr(options, option) is not None]:
        raise LleError(f"--{given[0].replace('_', '-')} is for our generator, not for {info.name}")
    recipe: Recipe = resolve_name(f"lle.training.objectives.{name}:{(options.recipe or 'default').upper()}")
    own_mode = "supervised" if recipe.stages[0].data == "paired" else "unsupervised"
    if options.mode not in (None, own_mode):
        raise LleError(f"{info.name} trains only in the {own_mode} mode")
    return recipe


def _overridden(stage: Stage, options: TrainingOptions) -> Stage:
    if options.crop and stage.crop != THUMBNAILS_ONLY:
        fits = stage.resize is None or options.crop <= min(stage.resize)
        stage = replace(stage, crop=options.crop, resize=stage.resize if fits else None)
    optimisers = tuple(replace(o, rate=o.rate * (options.rate_scale or 1)) for o in stage.optimisers)
    return replace(stage, batch_size=options.batch_size or stage.batch_size, optimisers=optimisers)


def _check_choice(option: str, value: str | None, choices: Any) -> None:
    if value is not None and value not in choices:
        raise LleError(f"unknown {option} {value!r}; choose from {', '.join(choices)}")


def recipe_to_data(recipe: Recipe) -> dict[str, Any]:
    data = asdict(recipe)
    for stage, stored in zip(recipe.stages, data["stages"]):
        stored["loss"]["name"] = stage.loss.name
    return data


def recipe_from_data(data: dict[str, Any]) -> Recipe:
    """The inverse of `recipe_to_data`, so a run resumes with its own recipe even if the built-in ones change."""
    info = method_info(data["method"])
    module = network_class(info).name.replace("-", "_")
    losses: dict[str, type[Loss]] = {
        kind.name: kind
        for kind in vars(resolve_name(f"lle.training.objectives.{module}")).values()
        if isinstance(kind, type) and issubclass(kind, Loss) and kind is not Loss
    }
    stages = []
    for stored in map(_with_tuples, data["stages"]):
        loss = losses[stored["loss"]["name"]](**{k: v for k, v in stored["loss"].items() if k != "name"})
        optimisers = tuple(Optimiser(**optimiser) for optimiser in stored["optimisers"])
        stages.append(Stage(**stored | {"loss": loss, "optimisers": optimisers}))
    return Recipe(**_with_tuples(data) | {"stages": tuple(stages)})


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list | tuple) else value
