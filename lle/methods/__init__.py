"""All enhancement methods behind one interface."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol

from lle.errors import LleError
from lle.methods.table import DEFAULT_METHOD, MethodInfo, method_info
from lle.pixels import Pixels


class Method(Protocol):
    device_name: str
    takes_strength: bool  # otherwise `render` ignores the strength, and the caller blends with the input

    def analyse(self, rgb: Pixels) -> tuple[dict[str, Any], Any]:
        """The whole-picture work: a guide, which video averages over time, and a summary of this very picture."""

    def render(self, rgb: Pixels, guide: dict[str, Any], summary: Any, strength: float) -> Pixels:
        """The enhanced picture, of the same shape and type."""


def load_method(name: str | None, weights: Path | None, device: str) -> tuple[MethodInfo, Method]:
    """Our own weights files name their method, so `name` may be left out."""
    info = method_info(name or DEFAULT_METHOD)
    if info.kind == "classical":
        if weights:
            raise LleError(f"{info.name} is a classical method and takes no weights")
        return info, resolve_name(info.code)()
    # Imported here, since the classical methods must not pay for torch.
    from lle.devices import choose_device
    from lle.inference import NetworkMethod
    from lle.methods.networks import load_network

    chosen = choose_device(device)
    info, network = load_network(name, weights)
    return info, NetworkMethod(network, chosen)
