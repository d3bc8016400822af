"""Building a method's network and giving it its weights."""

from pathlib import Path
from pkgutil import resolve_name

from lle.base.errors import LleError, reason
from lle.base.files import status_of
from lle.methods.choice import Choice
from lle.methods.official import is_safetensors, load_official
from lle.methods.table import DEFAULT_METHOD, MethodInfo, method_info
from lle.runtime.checkpoints import Checkpoint, load_checkpoint
from lle.runtime.network import Network


def network_class(info: MethodInfo) -> type[Network]:
    if info.kind == "classical":
        raise LleError(f"{info.name} is a classical method: it has no network")
    if info.kind == "hosted":
        raise LleError(f"lle only runs {info.name}, from its authors' weights")
    return resolve_name(info.code)


def load_network(name: str | None, weights: Path | None) -> tuple[MethodInfo, Network]:
    """From `weights`, or from the bundled file. Without a `name`, the file says which method it is for."""
    info = method_info(name or DEFAULT_METHOD) if name or not weights else None
    path = weights or (info.weights if info else None)
    Choice(info, path).check_ready()
    assert path is not None
    checkpoint = read_weights(path, info)
    info = info or method_info(checkpoint.network)
    return info, build_network(info, checkpoint, path)


def read_weights(path: Path, info: MethodInfo | None) -> Checkpoint:
    """One of our files, or one of the authors' own."""
    if not status_of(path):
        raise LleError(f"the weights file {path} does not exist")
    if is_safetensors(path):
        return load_checkpoint(path)
    if info is None or info.kind == "ours":
        raise LleError(f"{path} is not an lle weights file; for an author's own checkpoint, name its --method")
    return load_official(path, network_class(info))


def build_network(info: MethodInfo, checkpoint: Checkpoint, path: Path) -> Network:
    kind = network_class(info)
    if checkpoint.network != kind.name:
        raise LleError(f"{path} holds {checkpoint.network} weights, which do not fit {info.name}")
    if not all(tensor.isfinite().all() for tensor in checkpoint.tensors.values()):
        raise LleError(f"{path} holds weights that are not finite")
    try:
        return kind.from_stored(checkpoint.settings, checkpoint.tensors)
    except (RuntimeError, TypeError, KeyError, ValueError, AttributeError) as error:
        raise LleError(f"{path} does not fit {info.name}: {reason(error).rstrip(':')}") from error
