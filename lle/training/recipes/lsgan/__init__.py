"""The recipes of our generator."""

from dataclasses import replace
from functools import partial
from typing import Any

from lle.base.errors import LleError
from lle.base.stored import to_data
from lle.training.plan import THUMBNAILS_ONLY, WARM_THEN_FADE, Design, Optimiser, Recipe, Recipes, Schedule, Stage
from lle.training.recipes.lsgan.forward import Job, Jobs
from lle.training.recipes.lsgan.paired import AtTheLabelsLevels, Exposure, Levels, Restoration
from lle.training.recipes.lsgan.published import Contest, Likeness, MapLikeness, Smoothness
from lle.training.recipes.lsgan.slim import AtItsOwnTone, AtTheLabelsTone, Finishing
from lle.training.recipes.lsgan.slim_unpaired import DISCRIMINATORS, OnThumbnails, Restraint, TwoContests, Verdict
from lle.training.recipes.lsgan.unpaired import Denoising, Pool

adamw = partial(Optimiser, betas=(0.9, 0.99), decay=0.02, decoupled=True, clip=1.0, schedule=WARM_THEN_FADE)
DISCRIMINATOR = adamw(("discriminator",), 2e-4, betas=(0.5, 0.99))
METER = adamw(("network.guide.meter",), 3e-3)


def as_published(design: Design, paired: bool) -> Recipe:
    """Section 4.1.2: the three losses at equal weights, and no others."""
    if design.generator.is_slim:
        raise LleError("--recipe paper is not for the slim shape; start from --init supervised, or afresh")
    loss = Jobs(paired, (MapLikeness(1), Smoothness(1), Likeness(1), _contest(design, 1)))
    optimisers = (Optimiser(("network",), 1e-4), Optimiser(("discriminator",), 1e-4))
    published: dict[str, Any] = {"batch_size": 8, "crop": None, "epochs": 50, "resize": (540, 360)}
    stage = Stage("adversarial", "paired" if paired else "unpaired", loss, optimisers, **published)
    return Recipe("paper", "compact", (stage,), to_data(design.generator), features="vgg19")


def with_pairs(design: Design, long: bool = False) -> Recipe:
    if design.generator.as_published and design.generator.curve == "none":
        return _in_one_network(design, long)
    return (_slim if design.generator.is_slim else _behind_a_curve)(design, long)


def _in_one_network(design: Design, long: bool) -> Recipe:
    """The paper's generator. The discriminator comes last, as it costs more than all the rest."""
    restoration = Restoration(ssim=0.6, structure=8, texture=0.5, hue=2)
    u_net = tuple(f"network.backbone.{part}" for part in ("encoder", "reduce", "decoder"))

    def optimisers(rate: float, with_maps: bool) -> tuple[Optimiser, ...]:
        maps = (adamw(("network",), rate / 8),) * with_maps
        return _muon(u_net, rate)[0], adamw(("network.backbone",), rate / 2), *maps

    stage = partial(Stage, data="paired", vary=True, simulated_share=0.25)
    # Through the U-Net alone, the maps' gradient is so noisy that they stay nearly the same for every picture.
    guide = stage(
        "guide",
        loss=Jobs(True, (Levels(),)),
        optimisers=_muon(("network.guide",), 2e-3, ((0, 0.02), (0.012, 1), (0.4, 1), (1, 0.01))),
        batch_size=32,
        crop=THUMBNAILS_ONLY,
        steps=10000 if long else 7500,
        simulated_share=0.35,
    )
    restore = stage(
        "restore",
        loss=(Jobs if design.fine_tunes else AtTheLabelsLevels)(True, (restoration,)),
        optimisers=optimisers(2e-3, design.fine_tunes),  # given weights may have maps of another meaning
        batch_size=32 if long else 8,
        crop=128 if long else 64,
        steps=10000 if long else 8000,
        frozen_norm=True,  # one well-lit picture would change its whole batch's scale, and so its brightness
    )
    settle = replace(restore, name="settle", steps=200, frozen_norm=False)
    pictures, side = (4, 128) if long else (2, 64)
    published = (
        MapLikeness(0.003, "relative", 2),
        Likeness(0.03, "relative", pictures, side),
        Smoothness(0.002),
        _contest(design, 0.002, pictures, side),
    )
    adversarial = replace(
        restore,
        name="adversarial",
        loss=Jobs(True, (restoration, *published)),
        optimisers=(*optimisers(2e-4, True), DISCRIMINATOR),
        batch_size=16 if long else 4,
        crop=192 if long else 128,
        steps=1500 if long else 400,
    )
    stages = (*[guide] * design.generator.attention_map, settle, restore, adversarial)
    return Recipe("long" if long else "default", "compact", stages, to_data(design.generator), average=0.998)


def _slim(design: Design, long: bool) -> Recipe:
    restoration = Restoration(texture=3, colour=3, highlights=0)
    restore = Stage(
        "restore",
        "noise",
        AtTheLabelsTone(True, (restoration,)),
        _muon(("network.backbone",), 2e-3, ((0, 0.02), (0.06, 1), (0.4, 1), (1, 0.01))),
        batch_size=8,
        crop=160,
        steps=20000,
        vary=True,
        simulated_share=0.6,
    )
    tone = Stage(
        "tone",
        "tone",
        Finishing(),
        _muon(("network.guide",), 2e-3),
        batch_size=32,
        crop=THUMBNAILS_ONLY,
        steps=18000,
        simulated_share=0.6,
    )
    closely = Restoration(ssim=1.2, structure=60, texture=2.5, colour=14, highlights=0)
    gates = adamw(("network.guide.gates",), 3e-4)
    adapt = replace(
        restore,
        name="adapt",
        loss=AtItsOwnTone(True, (closely,)),
        optimisers=(*_muon(("network.backbone",), 1e-3), gates),
        batch_size=4,
        crop=224,
        steps=10000,
        simulated_share=0.4,
        worst_share=0.6,
    )
    adversarial = replace(
        adapt,
        name="adversarial",
        loss=AtItsOwnTone(True, (closely, Likeness(0.03, "relative", 2, 64), _contest(design, 0.002, 2, 64))),
        optimisers=(*_muon(("network.backbone",), 1.5e-4), gates, DISCRIMINATOR),
        steps=1000,
    )
    wide = replace(
        adversarial,
        name="wide",
        optimisers=(
            adamw(("network.backbone.blotches",), 2e-3),
            *_muon(("network.backbone",), 5e-5),
            gates,
            DISCRIMINATOR,
        ),
        batch_size=2,
        crop=352,  # in a smaller one, the filter for blotches is mostly at an edge
        steps=1500,
        simulated_share=0.7,
        worst_share=1,
    )
    stages: tuple[Stage, ...] = (restore, tone, adapt, adversarial, wide)
    if long:
        stages = tuple(replace(stage, batch_size=4 * stage.batch_size) for stage in stages)
    return Recipe("long" if long else "default", "compact", stages, to_data(design.generator), average=0.998)


def _muon(modules: tuple[str, ...], rate: float, schedule: Schedule = WARM_THEN_FADE) -> tuple[Optimiser, ...]:
    rest = adamw(modules, rate, schedule=schedule)
    return replace(rest, betas=(0.95, 0.99), muon=True), rest


def _behind_a_curve(design: Design, long: bool) -> Recipe:
    """The guide and its meter on thumbnails, the U-Net on crops, then the U-Net against the discriminator.

    `long` is sized for a GPU. Its guide stays short, or it would learn the training pairs by heart.
    """
    curve, u_net, stage = design.generator.curve, _u_net(design), partial(Stage, data="paired", vary=True)
    thumbnails = partial(stage, loss=Jobs(True, (Exposure(),)), crop=THUMBNAILS_ONLY)
    guide = thumbnails("guide", optimisers=_guide_optimisers(design), batch_size=16, steps=1000)
    # Alone, the meter learns from twice as many pictures a second.
    meter = thumbnails("meter", optimisers=(METER,), batch_size=64 if long else 32, steps=3000 if long else 2000)
    crops = partial(stage, batch_size=32, crop=192) if long else partial(stage, batch_size=6, crop=144)
    # From scratch, errors of tone drown the gradient for noise unless detail has its own term. Later, that term blurs.
    restoration = Restoration(detail=0 if design.fine_tunes else 6)
    restore = crops(
        "restore",
        loss=Jobs(True, (restoration,)),
        optimisers=(adamw(u_net, 7e-4 if long else 1e-3),),
        steps=24000 if long else 9000,
    )
    pictures, side = (8, 128) if long else (4, 64)
    maps = (MapLikeness(0.002, "relative", pictures),) * (curve == "none")
    judging = (Likeness(0.03, "relative", pictures, side), _contest(design, 0.002, pictures, side))
    adversarial = crops(
        "adversarial",
        loss=Jobs(True, (*maps, restoration, Smoothness(0.002), *judging)),
        optimisers=(adamw(u_net, 2e-4 if long else 5e-5), DISCRIMINATOR),
        steps=4000 if long else 400,
        frozen_norm=True,
    )
    stages = (*[guide] * (curve != "none"), *[meter] * (curve == "metered"), restore, adversarial)
    name, average = ("long", 0.999) if long else ("default", 0.995)
    return Recipe(name, "compact", stages, to_data(design.generator), average=average)


def without_pairs(design: Design) -> Recipe:
    return (_slim_without_pairs if design.generator.is_slim else _from_the_pool)(design)


def _slim_without_pairs(design: Design) -> Recipe:
    """Discriminators teach tone on thumbnails, and texture once the dark pictures have taught denoising."""
    contests = TwoContests(1, design.discriminator_kernel, design.plain_discriminator)
    tone = Stage(
        "tone",
        "unpaired-tone",
        OnThumbnails(False, (Verdict(), Restraint(), contests)),
        # A faster generator finds colours that the discriminators have not yet learned to reject.
        (adamw(("network.guide",), 2e-4, betas=(0.5, 0.99)), replace(DISCRIMINATOR, modules=DISCRIMINATORS, rate=4e-4)),
        batch_size=16,
        crop=THUMBNAILS_ONLY,
        steps=700,
        lateness=1,  # the contest swings about its balance, which only a long average finds
    )
    restoration, gates = (
        Restoration(ssim=0.6, structure=5, texture=0.3, colour=2, highlights=0),
        adamw(("network.guide.gates",), 3e-4),
    )
    denoise = Stage(
        "denoise",
        "unpaired-noise",
        AtItsOwnTone(False, (restoration,)),
        (*_muon(("network.backbone",), 2e-3), gates),
        batch_size=4,
        crop=96,
        steps=2500,
    )
    adversarial = replace(
        denoise,
        name="adversarial",
        loss=AtItsOwnTone(False, (restoration, Likeness(0.03, "relative", 2, 64), _contest(design, 0.002, 4, 64))),
        optimisers=(*_muon(("network.backbone",), 1.5e-4), gates, DISCRIMINATOR),
        steps=200,
    )
    return Recipe("default", "compact", (tone, denoise, adversarial), to_data(design.generator), average=0.997)


def _from_the_pool(design: Design) -> Recipe:
    """Exposure and colour from the bright pool, denoising from total variation, then the paper's losses."""
    has_curve, u_net = design.generator.curve != "none", _u_net(design)
    stage = partial(Stage, data="unpaired", vary=True, batch_size=4, crop=96)
    guide = stage(
        "guide",
        loss=Jobs(False, (MapLikeness(0.001, "relative", 2), Pool())),
        optimisers=_guide_optimisers(design),
        batch_size=16,
        crop=THUMBNAILS_ONLY,
        steps=500,
    )
    denoising: tuple[Job, ...] = (Denoising(),) if has_curve else (Denoising(), Pool())
    contesting = Jobs(False, (*denoising, Likeness(0.01, "standardised", 4, 64), _contest(design, 0.005, 4, 64)))
    stages = (
        *[guide] * has_curve,
        stage("denoise", loss=Jobs(False, denoising), optimisers=(adamw(u_net, 1e-3),), steps=1500),
        stage("adversarial", loss=contesting, optimisers=(adamw(u_net, 1e-4), DISCRIMINATOR), steps=200),
    )
    return Recipe("default", "compact", stages, to_data(design.generator), average=0.99)


def _contest(design: Design, weight: float, pictures: int | None = None, side: int | None = None) -> Contest:
    return Contest(weight, design.discriminator_kernel, design.plain_discriminator, pictures, side)


def _u_net(design: Design) -> tuple[str, ...]:
    """Without a curve, the attention maps can only learn through the U-Net."""
    return ("network",) if design.generator.curve == "none" else ("network.backbone", "network.guide.gates")


def _guide_optimisers(design: Design) -> tuple[Optimiser, ...]:
    convolutions = adamw(("network.guide",), 5e-4)
    return (METER, convolutions) if design.generator.curve == "metered" else (convolutions,)


_PAIRED = {"default": with_pairs, "long": partial(with_pairs, long=True), "paper": partial(as_published, paired=True)}
_UNPAIRED = {"default": without_pairs, "paper": partial(as_published, paired=False)}
_LOSSES = (
    Jobs,
    AtTheLabelsTone,
    AtItsOwnTone,
    AtTheLabelsLevels,
    Finishing,
    OnThumbnails,
    Verdict,
    Restraint,
    Exposure,
    Levels,
    Restoration,
    Pool,
    Denoising,
    MapLikeness,
    Likeness,
    Smoothness,
    Contest,
    TwoContests,
)
RECIPES = Recipes({"supervised": _PAIRED, "unsupervised": _UNPAIRED}, _LOSSES, shape="slim")  # type: ignore[dict-item]
IN_THE_PAPERS_SHAPE = replace(RECIPES, shape="paper")
WITHOUT_PAIRS = replace(RECIPES, by_mode=dict(reversed(list(RECIPES.by_mode.items()))))
