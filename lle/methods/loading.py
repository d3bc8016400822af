"""From a method's name, or its weights, to something that runs."""

from pathlib import Path
from pkgutil import resolve_name

from lle.base.errors import LleError
from lle.methods.table import DEFAULT_METHOD, MethodInfo, method_info
from lle.runtime.controls import Controls
from lle.runtime.runner import Runner


def load_method(name: str | None, weights: Path | None, device: str) -> tuple[MethodInfo, Runner]:
    """Our own weights files name their method, so `name` may be left out."""
    info = method_info(name or DEFAULT_METHOD)
    if info.kind == "classical":
        if weights:
            raise LleError(f"{info.name} is a classical method and takes no weights")
        return info, Runner(resolve_name(info.code)())
    # Imported here, since the classical methods must not pay for torch.
    from lle.methods.networks import load_network
    from lle.runtime.devices import choose_device
    from lle.runtime.torch_runner import TorchRunner

    chosen = choose_device(device)
    info, network = load_network(name, weights)
    return info, TorchRunner(network, chosen)


def check_controls(name: str, runner: Runner, controls: Controls) -> None:
    if refused := runner.refused(controls):
        raise LleError(f"{name} does not take {' or '.join(f'--{each}' for each in refused)}; {DEFAULT_METHOD} does")
