"""Every metric, as one row. The definitions are in docs/metrics.md."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from lle.base.checks import check_type
from lle.base.errors import LleError, explained
from lle.base.pixels import Pixels, as_rgb8
from lle.evaluation.metrics import ceiq, fidelity, loe, niqe, statistics
from lle.evaluation.metrics.filters import Undefined, to_grey

Partner = Literal["ref", "label"]
ROLES = {"ref": "--ref, the dark input", "label": "--label, the ground truth"}


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    function: Callable[..., float]
    definition: str
    lower_is_better: bool = False
    grey: bool = False  # whether it takes MATLAB's grey, not RGB
    partner: Partner | None = None
    digits: int = 3
    default: bool = True


# fmt: off
_ROWS = (
    Metric("niqe", "NIQE", niqe.niqe, "LIVE release and model", lower_is_better=True, grey=True),
    Metric("ceiq", "CEIQ", ceiq.ceiq, "the authors' code and model", grey=True),
    Metric("loe", "LOE", loe.loe, "15x15 maximum, short side of 50, against the dark input",
           lower_is_better=True, partner="ref", digits=1),
    Metric("entropy", "EN", statistics.entropy, "of the grey histogram, in bits", grey=True),
    Metric("sd", "SD", statistics.standard_deviation, "of grey, 0 to 255", grey=True, digits=2),
    Metric("noise", "Noise", statistics.noise, "mean 3x3 variance of grey, 0 to 1",
           lower_is_better=True, grey=True, digits=7),
    Metric("psnr", "PSNR", fidelity.psnr, "RGB, no brightness matching", partner="label", digits=2),
    Metric("ssim", "SSIM", fidelity.ssim, "RGB, 11x11 Gaussian window", partner="label"),
    Metric("loe_100", "LOE 100x100", loe.loe_100, "100x100 samples, against the dark input",
           lower_is_better=True, partner="ref", digits=1, default=False),
    Metric("ssim_gray", "SSIM grey", fidelity.ssim, "grey, 11x11 Gaussian window",
           grey=True, partner="label", default=False),
    Metric("psnr_matched_brightness", "PSNR matched brightness", fidelity.psnr_matched_brightness,
           "RGB, after scaling to the label's mean grey", partner="label", digits=2, default=False),
)
# fmt: on
METRICS = {row.name: row for row in _ROWS}


@dataclass(frozen=True)
class Scores:
    values: dict[str, float]  # NaN where undefined
    reasons: dict[str, str]  # why


def choose_metrics(names: Sequence[str], has_ref: bool, has_label: bool) -> list[Metric]:
    """The named metrics, or all default ones that apply. A name may be a list with commas."""
    available = {None: True, "ref": has_ref, "label": has_label}
    wanted = dict.fromkeys(part.strip().lower() for name in names for part in name.split(",") if part.strip())
    if not wanted:
        return [row for row in _ROWS if row.default and available[row.partner]]
    chosen = [METRICS.get(name) or _from_pyiqa(name) for name in wanted]
    for metric in chosen:
        if metric.partner and not available[metric.partner]:
            raise LleError(f"{metric.name} needs {ROLES[metric.partner]}")
    return chosen


def measure(metrics: Sequence[Metric], rgb: Pixels, ref: Pixels | None, label: Pixels | None) -> Scores:
    """All pictures are 8-bit RGB of one size."""
    pictures = {None: rgb, "ref": ref, "label": label}

    @cache
    def view(role: Partner | None, grey: bool) -> Pixels:
        return to_grey(view(role, False)) if grey else np.asarray(pictures[role])

    scores = Scores({}, {})
    for metric in metrics:
        try:
            value = metric.function(*(view(role, metric.grey) for role in dict.fromkeys((None, metric.partner))))
            if math.isnan(value):
                raise Undefined("it has no value for this picture")
        except Undefined as error:
            value, scores.reasons[metric.name] = math.nan, str(error)
        scores.values[metric.name] = value
    view.cache_clear()  # it refers to itself, and would hold the pictures until the next collection
    return scores


def score(
    picture: Pixels, *, ref: Pixels | None = None, label: Pixels | None = None, metrics: Sequence[str] = ()
) -> dict[str, float]:
    """The scores of `lle metrics` for arrays. `ref` is the dark input, `label` the ground truth. Undefined is NaN."""
    rgb, ref, label = (None if pixels is None else as_rgb8(pixels) for pixels in (picture, ref, label))
    if rgb is None or any(other is not None and other.shape != rgb.shape for other in (ref, label)):
        raise LleError("the picture, its ref and its label must have one size")
    names = list(metrics) if isinstance(metrics, Iterable) and not isinstance(metrics, str) else [metrics]
    for name in names:
        check_type("a metric", name, str, "a name")
    with explained("cannot score the picture"):
        return measure(choose_metrics(names, ref is not None, label is not None), rgb, ref, label).values


@cache
def _from_pyiqa(name: str) -> Metric:
    from lle.evaluation.metrics import iqa

    function, needs_label, lower_is_better = iqa.load(name, ", ".join(METRICS))
    return Metric(name, name.upper(), function, "pyiqa", lower_is_better, partner="label" if needs_label else None)
