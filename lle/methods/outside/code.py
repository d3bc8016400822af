"""The user's own Python. Only a file that is named as FILE.py:FACTORY is ever run."""

import copy
import importlib.util
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from lle.base.errors import LleError
from lle.base.files import check_regular, fingerprint, resolved
from lle.methods.outside.whole import WholePicture, described
from lle.runtime.runner import Runner


class _Beside:
    """The modules beside one user's file at a time: two projects may each have a `model`."""

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._loaded_before: set[str] = set()

    def switch_to(self, folder: Path) -> None:
        if self._folder:
            own = {path.stem for path in self._folder.glob("*")} - self._loaded_before
            for name in [name for name in sys.modules if name.partition(".")[0] in own]:
                if (file := getattr(sys.modules[name], "__file__", None)) is None or Path(file).is_relative_to(
                    self._folder
                ):
                    del sys.modules[name]
            with suppress(ValueError):
                sys.path.remove(str(self._folder))
        self._folder, self._loaded_before = folder, set(sys.modules)
        sys.path.insert(0, str(folder))
        importlib.invalidate_caches()


_beside = _Beside()


def made_by(path: Path, factory: str) -> Callable[..., Any]:
    """The file is imported as a script would be run, so that it finds the modules beside it."""
    check_regular(path)
    specification = importlib.util.spec_from_file_location(f"_lle_own_{fingerprint(path)}", path)
    assert specification and specification.loader
    _beside.switch_to(resolved(path).parent)
    try:
        sys.modules[specification.name] = module = importlib.util.module_from_spec(specification)
        specification.loader.exec_module(module)
        made = getattr(module, factory)()
    except (Exception, SystemExit) as error:
        raise LleError(f"{path}:{factory} fails: {described(error)}") from error
    if not callable(made):
        raise LleError(f"{path}:{factory} must return a torch module or a function, not a {type(made).__name__}")
    return made


def runner_of(name: str, function: Callable[..., Any], device: str) -> Runner:
    """A module is copied, so that its owner's keeps its device and its mode."""
    if "torch" in sys.modules and isinstance(function, sys.modules["torch"].nn.Module):
        from lle.methods.outside.modules import ModuleRunner

        return ModuleRunner(name, copy.deepcopy(function), device)
    return Runner(WholePicture(name, function))
