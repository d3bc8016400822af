"""A recipe as it is stored with a run and in a weights file, and what earlier formats meant."""

from pkgutil import resolve_name
from typing import Any

from lle.base.errors import LleError
from lle.base.stored import from_data
from lle.methods.table import MethodInfo, method_info
from lle.training.plan import Recipe, Recipes

FORMAT_VERSION = 2


def recipes_of(info: MethodInfo) -> Recipes:
    if info.recipes is None:
        why = (
            "is a classical method: it has no network"
            if info.kind == "classical"
            else "only runs, from its authors' weights"
        )
        raise LleError(f"{info.name} {why}")
    return resolve_name(info.recipes)


def stored_recipe(data: dict[str, Any], version: int) -> Recipe:
    """A run goes on with its own recipe, even if the built-in ones change."""
    if version == 1:
        data = data | {"stages": [stage | {"loss": _loss_of_version_1(stage["loss"])} for stage in data["stages"]]}
    losses: Any = recipes_of(method_info(data["method"])).losses
    return from_data(Recipe, data, {kind.stored_as: kind for kind in losses})


def _loss_of_version_1(loss: dict[str, Any]) -> dict[str, Any]:
    """It gave our generator one list of weights in every stage, with 0 for a term that was left out."""
    if loss["name"] != "lsgan":
        return loss

    def job(name: str, *same: str, **renamed: str) -> dict[str, Any]:
        return {"name": name} | {key: loss.get(old, 0) for key, old in (dict(zip(same, same)) | renamed).items()}

    discriminator = {"kernel": "discriminator_kernel", "plain": "plain_discriminator"}
    judged, measure = {"pictures": "judged", "side": "judged_side"}, "relative" if loss["paired"] else "standardised"
    jobs = [
        (loss["attention_map"], job("map", weight="attention_map", pictures="judged") | {"measure": "relative"}),
        (loss["exposure"], job("exposure")),
        (loss["pixel"], job("restoration", "pixel", "ssim", "detail", "structure", "texture", "colour", "highlights")),
        (loss["fidelity"], job("denoising", "fidelity", "tv")),
        (loss["pool"], job("pool")),
        (loss["tv"] and not loss["fidelity"], job("smoothness", weight="tv")),
        (loss["adversarial"], job("likeness", weight="perceptual", **judged) | {"measure": measure}),
        (
            loss["adversarial"],
            job("contest", weight="adversarial", **discriminator, **judged) | {"as_published": False},
        ),
    ]
    return {"name": "jobs", "paired": loss["paired"], "jobs": [each for weight, each in jobs if weight]}
