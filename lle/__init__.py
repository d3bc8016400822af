"""Brighten dark photos, and benchmark the methods that do so.

Names load on first use, so that importing lle costs nothing.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from lle.base.errors import LleError
from lle.base.version import __version__

if TYPE_CHECKING:
    from lle.comparison.api import compare
    from lle.enhancing.enhancer import Enhancer
    from lle.evaluation.matching import match
    from lle.evaluation.metrics import score
    from lle.media.picture import Picture
    from lle.media.read import read_picture
    from lle.media.write import write_picture
    from lle.training.loop import train
    from lle.training.options import TrainingOptions

__all__ = [
    "Enhancer",
    "LleError",
    "Picture",
    "TrainingOptions",
    "__version__",
    "compare",
    "match",
    "read_picture",
    "score",
    "train",
    "write_picture",
]

_HOMES = {
    "Enhancer": "enhancing.enhancer",
    "Picture": "media.picture",
    "TrainingOptions": "training.options",
    "compare": "comparison.api",
    "match": "evaluation.matching",
    "read_picture": "media.read",
    "score": "evaluation.metrics",
    "train": "training.loop",
    "write_picture": "media.write",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lle' has no attribute {name!r}")
    return resolve_name(f"lle.{_HOMES[name]}:{name}")
