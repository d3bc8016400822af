"""Checking the arguments of the Python API, as Typer checks those of the command line."""

import math
import os
import re
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from lle.base.errors import LleError


def check_type(name: str, value: object, kind: Any, described: str) -> None:
    if not isinstance(value, kind):
        raise LleError(f"{name} must be {described}, not {type(value).__name__}")


def check_number(name: str, value: Any, least: float, most: float = math.inf, whole: bool = False) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral if whole else Real):
        raise LleError(f"{name} must be a {'whole ' * whole}number, not {type(value).__name__}")
    if not least <= float(value) <= most or math.isinf(value):
        allowed = f"at least {least}" if math.isinf(most) else f"from {least} to {most}"
        raise LleError(f"{name} must be {allowed}, not {value}")


def check_quality(quality: object) -> None:
    if quality is not None:
        check_number("the quality", quality, 1, 100, whole=True)


def as_path(name: str, value: Any) -> Path:
    check_type(name, value, str | os.PathLike, "a path")
    if not (text := os.fsdecode(value)) or "\0" in text:
        raise LleError(f"{name} must be a path, not {text!r}")
    return Path(text)


def check_device_name(name: object) -> None:
    if not (isinstance(name, str) and re.fullmatch(r"auto|(cpu|mps|cuda)(:[0-9]{1,9})?", name.lower())):
        raise LleError(f"unknown device {name!r}; choose auto, cpu, mps, cuda or cuda:N")
