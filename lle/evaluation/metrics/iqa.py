"""Metrics from pyiqa. Only this path imports torch."""

import contextlib
import io
import threading
from collections.abc import Callable

import torch

from lle.base.errors import LleError, reason
from lle.base.extras import require
from lle.base.pixels import Pixels
from lle.evaluation.metrics.filters import Undefined
from lle.runtime.devices import choose_device


def load(name: str, own_names: str) -> tuple[Callable[..., float], bool, bool]:
    """The metric, whether it needs the label, and whether lower is better."""
    pyiqa = require("pyiqa", "iqa", f"{name!r} is none of {own_names}; a pyiqa metric")
    if name not in pyiqa.list_models():
        raise LleError(f"unknown metric {name!r}; choose from {own_names}, or a name from `pyiqa -ls`")
    device, lock = choose_device(), threading.Lock()
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # pyiqa prints as it loads
            model = pyiqa.create_metric(name, device=device)
    except ImportError as error:
        advice = 'in the lle folder run: pip install ".[iqa]"'
        raise LleError(f"pyiqa's {name} needs a package that is missing ({reason(error)}); {advice}") from error
    except Exception as error:  # most often its download
        raise LleError(f"pyiqa cannot load {name}, whose model it may need to download: {reason(error)}") from error

    def measure(*pictures: Pixels) -> float:
        tensors = (torch.tensor(rgb, device=device).permute(2, 0, 1)[None].contiguous() / 255 for rgb in pictures)
        try:
            with lock:
                return float(model(*tensors))
        except (AssertionError, RuntimeError, ValueError) as error:  # how pyiqa refuses a picture
            raise Undefined(reason(error)) from error

    return measure, model.metric_mode == "FR", bool(model.lower_better)
