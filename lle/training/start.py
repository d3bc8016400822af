"""The weights that `--init` names, and what they say of their own training."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lle.base.errors import LleError
from lle.methods.networks import build_network, network_class, read_weights
from lle.methods.table import MethodInfo, is_method, method_info
from lle.runtime.network import Network
from lle.training.plan import Recipe
from lle.training.stored import stored_recipe


@dataclass(frozen=True)
class Start:
    name: Path  # as given
    path: Path
    info: MethodInfo
    network: Network
    recipe: Recipe | None  # that made it, if it says


def bundled_method(init: Path) -> MethodInfo | None:
    """`--init` takes a file, or the name of a method with bundled weights."""
    is_name = is_method(str(init)) and not os.path.isfile(init)  # noqa: PTH113 (it never raises)
    return method_info(str(init)) if is_name else None


def read_start(init: Path, method: MethodInfo | None) -> Start:
    """With the same checks as `--weights`."""
    bundled = bundled_method(init)
    path = bundled.weights if bundled else init
    if path is None:
        raise LleError(f"{init} has no bundled weights to start from")
    checkpoint = read_weights(path, method)
    own = method_info(checkpoint.network)
    if method and checkpoint.network != network_class(method).name:
        raise LleError(f"{init} holds {checkpoint.network} weights, which do not fit {method.name}")
    recipe = None
    with suppress(KeyError, TypeError, LleError):  # authors' files say nothing of it
        recipe = stored_recipe(checkpoint.training["recipe"], checkpoint.training.get("format_version", 1))
    return Start(init, path, bundled or own, build_network(own, checkpoint, path), recipe)
