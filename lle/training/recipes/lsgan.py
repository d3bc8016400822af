"""The recipes of our generator."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any, cast

from lle.gan.settings import GeneratorSettings
from lle.training.objectives.lsgan import GanLoss
from lle.training.plan import THUMBNAILS_ONLY, WARM_THEN_FADE, Optimiser, Recipe, Stage

adamw = partial(Optimiser, betas=(0.9, 0.99), decay=0.02, decoupled=True, clip=1.0, schedule=WARM_THEN_FADE)
DISCRIMINATOR = adamw(("discriminator",), 2e-4, betas=(0.5, 0.99))
METER = adamw(("network.guide.meter",), 3e-3)
U_NET: tuple[str, ...] = ("network.backbone", "network.guide.gates")


def paper(settings: GeneratorSettings, paired: bool) -> Recipe:
    """Section 4.1.2: the three losses at equal weights, and no others."""
    loss = GanLoss(paired, perceptual=1, attention_map=1, adversarial=1, tv=1)
    optimisers = (Optimiser(("network",), 1e-4), Optimiser(("discriminator",), 1e-4))
    published: dict[str, Any] = {"batch_size": 8, "crop": None, "epochs": 50, "resize": (540, 360)}
    stage = Stage("adversarial", "paired" if paired else "unpaired", loss, optimisers, **published)
    return Recipe("paper", "compact", (stage,), asdict(settings), features="vgg19")


def supervised(settings: GeneratorSettings, fine_tune: bool) -> Recipe:
    """The guide and its meter on thumbnails, the U-Net on crops, then the U-Net against the discriminator."""
    rate = 4e-4 if fine_tune else 1e-3
    # From scratch, errors of tone drown the gradient for noise unless detail has its own term. Later, that term blurs.
    restoring = GanLoss(
        True, pixel=1, ssim=0.3, structure=15, texture=1.5, colour=1, highlights=5, detail=0 if fine_tune else 6
    )
    contesting = replace(restoring, perceptual=0.03, adversarial=0.002, tv=0.002, judged=4, judged_side=64)
    stage = partial(Stage, data="paired", vary=True, frozen_norm=fine_tune)
    thumbnails = partial(stage, loss=GanLoss(True, exposure=1), crop=THUMBNAILS_ONLY)
    crops = partial(stage, batch_size=6, crop=144)
    stages, trained = [], U_NET
    if settings.curve == "none":  # the attention maps can only learn through the U-Net
        trained, contesting = ("network",), replace(contesting, attention_map=0.002)
    else:
        guide = _guide_optimisers(settings, rate)
        stages.append(thumbnails("guide", optimisers=guide, batch_size=16, steps=1000))
        if settings.curve == "metered":  # alone, it learns from twice as many pictures a second
            stages.append(thumbnails("meter", optimisers=(METER,), batch_size=32, steps=2000))
    stages.append(crops("restore", loss=restoring, optimisers=(adamw(trained, rate),), steps=9000))
    rivals = (adamw(trained, 5e-5), DISCRIMINATOR)
    stages.append(crops("adversarial", loss=contesting, optimisers=rivals, steps=400, frozen_norm=True))
    return Recipe("default", "compact", tuple(stages), asdict(settings), average=0.995)


def long(settings: GeneratorSettings, fine_tune: bool) -> Recipe:
    """The supervised recipe at the size of a GPU. The default weights come from it."""
    recipe, stages = supervised(settings, fine_tune), []
    for stage in recipe.stages:  # the guide stays short, or it learns the training pairs by heart
        if stage.name == "meter":
            stage = replace(stage, batch_size=64, steps=3000)
        elif stage.crop != THUMBNAILS_ONLY:
            steps, rate = (24000, 7e-4) if stage.name == "restore" else (4000, 2e-4)
            optimisers = (replace(stage.optimisers[0], rate=rate), *stage.optimisers[1:])
            loss = replace(cast(GanLoss, stage.loss), judged=8, judged_side=128)
            stage = replace(stage, loss=loss, optimisers=optimisers, batch_size=32, crop=192, steps=steps)
        stages.append(stage)
    return replace(recipe, name="long", stages=tuple(stages), average=0.999)


def unsupervised(settings: GeneratorSettings, fine_tune: bool) -> Recipe:
    """Exposure and colour from the bright pool, denoising from total variation, then the paper's losses."""
    rate = 4e-4 if fine_tune else 1e-3
    stage = partial(Stage, data="unpaired", vary=True, frozen_norm=fine_tune, batch_size=4, crop=96)
    has_curve = settings.curve != "none"
    trained = U_NET if has_curve else ("network",)
    denoising = GanLoss(False, fidelity=10, tv=1.3, pool=0 if has_curve else 1)
    contesting = replace(denoising, perceptual=0.01, adversarial=0.005, judged=4, judged_side=64)
    guide = stage(
        "guide",
        loss=GanLoss(False, pool=1, attention_map=0.001, judged=2),
        optimisers=_guide_optimisers(settings, rate),
        batch_size=16,
        crop=THUMBNAILS_ONLY,
        steps=500,
    )
    stages = (
        *([guide] if has_curve else []),
        stage("denoise", loss=denoising, optimisers=(adamw(trained, rate),), steps=1500),
        stage("adversarial", loss=contesting, optimisers=(adamw(trained, 1e-4), DISCRIMINATOR), steps=200),
    )
    return Recipe("default", "compact", stages, asdict(settings), average=0.99)


def _guide_optimisers(settings: GeneratorSettings, rate: float) -> tuple[Optimiser, ...]:
    convolutions = adamw(("network.guide",), rate / 2)
    return (METER, convolutions) if settings.curve == "metered" else (convolutions,)
