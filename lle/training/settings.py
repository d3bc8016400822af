"""Deciding a run's settings: an explicit option, then the `--init` file, then the recipe."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

from lle.base.errors import LleError
from lle.methods.lsgan.generator import Generator
from lle.methods.lsgan.settings import SHAPES, VARIANTS
from lle.methods.table import DEFAULT_METHOD, method_info
from lle.training.options import TrainingOptions
from lle.training.plan import THUMBNAILS_ONLY, Design, Recipe, Stage
from lle.training.recipes.lsgan.forward import Jobs
from lle.training.recipes.lsgan.published import Contest
from lle.training.start import Start, read_start
from lle.training.stored import recipes_of

GENERATOR_SWITCHES = ("kernel", "curve", "bottleneck_attention")
FINE_TUNING_RATE = 0.4  # of the recipe's


class Settings(NamedTuple):
    recipe: Recipe
    start: Start | None


def decide_settings(options: TrainingOptions) -> Settings:
    asked = method_info(options.method) if options.method else None
    start = read_start(options.init, asked) if options.init else None
    info = asked or (start.info if start else method_info(DEFAULT_METHOD))
    recipes, earlier = recipes_of(info), start.recipe if start else None

    _check_choice("mode", options.mode, ("supervised", "unsupervised"))
    mode = options.mode or (earlier.mode if earlier and not asked else next(iter(recipes.by_mode)))
    if mode not in recipes.by_mode:
        raise LleError(f"{info.name} trains only in the {next(iter(recipes.by_mode))} mode")
    _check_choice("recipe", options.recipe, ("default", "long", "paper"))
    if (recipe := recipes.by_mode[mode].get(options.recipe or "default")) is None:
        raise LleError("--recipe long is for supervised training of our generator; raise --steps instead")

    if isinstance(recipe, Recipe):
        for name in ("shape", "variant", "discriminator", *GENERATOR_SWITCHES):
            if getattr(options, name) is not None:
                raise LleError(f"--{name.replace('_', '-')} is for our generator, not for {info.name}")
    else:
        _check_choice("shape", options.shape, SHAPES)
        _check_choice("variant", options.variant, VARIANTS)
        _check_choice("discriminator", options.discriminator, ("transformer", "cnn", "none"))
        switches = {name: value for name in GENERATOR_SWITCHES if (value := getattr(options, name)) is not None}
        if options.shape:
            shape = SHAPES[options.shape]
        elif start and isinstance(start.network, Generator):
            shape = start.network.settings
        elif options.recipe == "paper" or options.variant or recipes.shape == "paper":
            shape = SHAPES["paper"]
        else:  # the slim shape has no switches
            shape = SHAPES["compact" if switches else recipes.shape or ""]
        changes: dict[str, Any] = VARIANTS.get(options.variant or "", {}) | switches
        if start and start.network.takes_strength and changes.get("attention_map") is False:
            raise LleError(
                f"the tone curve of {start.name} needs the Attention Map Network; for --variant {options.variant}, "
                "use --init supervised, or no --init"
            )
        kernel, is_plain = _discriminator_of(earlier)
        is_plain = options.discriminator == "cnn" if options.discriminator else is_plain
        recipe = recipe(Design(replace(shape, **changes), options.kernel or kernel, is_plain, fine_tunes=bool(start)))
        if options.discriminator == "none":
            recipe = replace(recipe, stages=tuple(map(_unopposed, recipe.stages)))

    for name in options.stages:
        _check_choice("stage", name, [stage.name for stage in recipe.stages])
    stages = [stage for stage in recipe.stages if stage.name in options.stages or not options.stages]
    adjusted = tuple(_adjusted(stage, options, fine_tunes=bool(start)) for stage in stages)
    features = options.features or recipe.features
    average = recipe.average if options.average is None else options.average
    return Settings(replace(recipe, stages=adjusted, features=features, average=average), start)


def _discriminator_of(recipe: Recipe | None) -> tuple[int, bool]:
    """Its kernel, and whether it is a plain CNN."""
    losses = [stage.loss for stage in recipe.stages] if recipe else []
    contests = [job for loss in losses if isinstance(loss, Jobs) for job in loss.jobs if isinstance(job, Contest)]
    return (contests[-1].kernel, contests[-1].plain) if contests else (Design.discriminator_kernel, False)


def _unopposed(stage: Stage) -> Stage:
    """The same stage without its discriminator."""
    if not isinstance(stage.loss, Jobs):
        return stage
    loss = replace(stage.loss, jobs=tuple(job for job in stage.loss.jobs if not isinstance(job, Contest)))
    return replace(stage, loss=loss, optimisers=tuple(o for o in stage.optimisers if "discriminator" not in o.modules))


def _adjusted(stage: Stage, options: TrainingOptions, fine_tunes: bool) -> Stage:
    if options.crop and stage.crop != THUMBNAILS_ONLY:
        fits = stage.resize is None or options.crop <= min(stage.resize)
        stage = replace(stage, crop=options.crop, resize=stage.resize if fits else None)
    optimisers = []
    for optimiser in stage.optimisers:
        is_trained = fine_tunes and optimiser.modules[0].startswith("network")  # a discriminator always starts fresh
        scale = (options.rate_scale or 1) * (FINE_TUNING_RATE if is_trained else 1)
        optimisers.append(replace(optimiser, rate=optimiser.rate * scale))
    batch_size, frozen_norm = options.batch_size or stage.batch_size, stage.frozen_norm or fine_tunes
    return replace(stage, batch_size=batch_size, optimisers=tuple(optimisers), frozen_norm=frozen_norm)


def _check_choice(option: str, value: str | None, choices: Collection[str]) -> None:
    if value is not None and value not in choices:
        raise LleError(f"unknown {option} {value!r}; choose from {', '.join(choices)}")
