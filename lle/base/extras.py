"""Optional packages."""

import importlib
from typing import Any

from lle.base.errors import LleError


def require(module: str, extra: str, purpose: str) -> Any:
    """Import `module`, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise LleError(f'{purpose} needs the {extra} extra; in a clone, run: pip install ".[{extra}]"') from error
