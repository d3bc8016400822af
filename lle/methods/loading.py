"""From a choice of method to something that runs. Each kind imports only what it needs: torch takes seconds."""

from pkgutil import resolve_name

from lle.base.errors import LleError
from lle.methods.choice import Choice
from lle.methods.table import DEFAULT_METHOD
from lle.runtime.drivers import means_cpu
from lle.runtime.runner import Runner


def load_method(choice: Choice, device: str, in_torch: bool = False) -> tuple[str, Runner]:
    """Also the method's name, which our own weights files state. `in_torch` runs ours as its rivals run."""
    choice.check_ready()
    info, file = choice.info, choice.file
    if choice.is_code:
        from lle.methods.outside.code import made_by, runner_of

        name = choice.factory or str(getattr(choice.function, "__name__", type(choice.function).__name__))
        function = made_by(file, name) if file else choice.function
        assert function is not None
        return name, runner_of(name, function, device)
    if file and choice.is_onnx:
        from lle.methods.outside.onnx_model import OnnxRunner

        return "onnx", OnnxRunner(file.name, file)
    if info and info.kind == "classical":
        if file:
            raise LleError(f"{info.name} is a classical method and takes no weights")
        return info.name, Runner(resolve_name(info.code)())
    if info and file and info.kind == "hosted":
        from lle.methods.outside.hosted import hosted_runner

        return info.name, hosted_runner(info, file, device)
    if info and info.bundled == DEFAULT_METHOD and not (file or in_torch) and means_cpu(device):
        from lle.methods.lsgan.traced import traced_runner

        return info.name, traced_runner(info.name)
    from lle.methods.networks import load_network
    from lle.runtime.devices import choose_device
    from lle.runtime.torch_runner import TorchRunner

    chosen = choose_device(device)
    info, network = load_network(info.name if info else None, file)
    return info.name, TorchRunner(network, chosen)


def check_controls(name: str, refused: list[str]) -> None:
    if refused:
        raise LleError(f"{name} does not take {' or '.join(f'--{each}' for each in refused)}; {DEFAULT_METHOD} does")
