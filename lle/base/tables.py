"""Writing tables so that file names stay text."""

import json
import math
from typing import Any

from lle.base.outputs import Output, Stream

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

Row = dict[str, Any]


def write_csv(output: Output | Stream, rows: list[Row]) -> None:
    """At full precision. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    import pandas as pd  # a third of a second, which only those who ask for a CSV should pay

    table = pd.DataFrame([{_inert(name): _inert(value) for name, value in row.items()} for row in rows], dtype=object)
    output.write(table.to_csv(index=False, lineterminator="\r\n"))


def write_json(output: Output | Stream, content: Any) -> None:
    """Strict JSON: an undefined number is null, and an infinite one is the string "inf"."""
    output.write(json.dumps(_strict(content), indent=1) + "\n")


def _inert(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.encode(errors="backslashreplace").decode()
    return "'" + text if text.startswith(FORMULA_STARTS) or text.lstrip().startswith(FORMULA_STARTS) else text


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _strict(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
