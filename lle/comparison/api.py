"""`lle compare`, as the Python API offers it."""

import os
import tempfile
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from lle.base.checks import as_path, check_type
from lle.base.errors import LleError, explained
from lle.comparison.report import rows_of
from lle.comparison.requests import Given, choose_requests
from lle.comparison.settings import DataSet, Settings, listed, name_of, parse_size
from lle.comparison.study import Study
from lle.methods.choice import FACTORY, existing, names_a_method

Folders = Path | str | Mapping[str, Path | str]  # one, or one for each named set


def compare(
    dark: Folders,
    label: Folders | None = None,
    methods: Mapping[str, Given] | Sequence[Given] | None = None,
    *,
    output: Path | str | None = None,
    ours: str | None = None,
    results: Mapping[str, Path | str] | None = None,
    pairs: Folders | None = None,
    metrics: Sequence[str] = (),
    tables: Sequence[str] = (),
    resize: tuple[int, int] | None = None,
    device: str = "auto",
) -> dict[str, pd.DataFrame]:
    """A table for each of the report's CSV files. With an `output`, it writes the report too."""
    for name, value in {"metrics": metrics, "tables": tables}.items():
        check_type(name, value, list | tuple, "a list of names")
    check_type("methods", methods, Mapping | list | tuple | None, "a list, or a dict of names and methods")
    check_type("results", results, Mapping | None, "a dict of names and folders")
    check_type("resize", resize, tuple | list | None, "a width and a height")
    size = parse_size("x".join(map(str, resize))) if resize else None
    names = None if methods is None else [] if isinstance(methods, Mapping) else [m for m in methods if _is_name(m)]
    items = (
        methods.items() if isinstance(methods, Mapping) else ((_title(m), m) for m in methods or () if not _is_name(m))
    )
    own = [(str(name), _as_given(given)) for name, given in items]
    outside = [(str(name), as_path("results", path)) for name, path in (results or {}).items()]
    requests = choose_requests(names and list(map(str, names)), own, outside, [ours] if ours else [])  # type: ignore[arg-type]
    with explained("cannot compare"), tempfile.TemporaryDirectory() as scratch:
        folder = as_path("output", scratch if output is None else output)
        study = Study(_sets(dark, label, pairs), folder, requests, Settings(metrics, listed(tables), size, device))
        deque(study.run(), maxlen=0)
        if output is not None:
            study.write()
    for request, outcome in (item for each in study.comparisons for item in each.outcomes.items()):
        if outcome.failure and outcome.failure.is_error:
            raise LleError(f"{request.label}: {outcome.failure.cause}")
    frames = {stem: pd.DataFrame(rows) for stem, rows in rows_of(study.tables(), study.comparisons).items()}
    return {s: f if s in ("differences", "per_image") else f.set_index(f.columns[0]) for s, f in frames.items()}


def _is_name(method: Given) -> bool:
    return isinstance(method, str) and not (
        FACTORY.fullmatch(method) or (Path(method).suffix and os.path.lexists(method))
    )


def _title(method: Given) -> str:
    if isinstance(method, str | Path):
        return code[2] if (code := FACTORY.fullmatch(str(method))) else Path(method).stem
    return getattr(method, "__name__", type(method).__name__)


def _as_given(given: Given) -> Given:
    if callable(given) or (isinstance(given, str) and (names_a_method(given) or FACTORY.fullmatch(given))):
        return given
    return existing(str(as_path("a method", given)))


def _sets(dark: Folders, label: Folders | None, pairs: Folders | None) -> list[DataSet]:
    if not isinstance(dark, Mapping):
        path = as_path("dark", dark)
        return [DataSet(name_of(path), path, *(as_path("label or pairs", p) if p else None for p in (label, pairs)))]
    for others in (label or {}, pairs or {}):
        if not (dark and isinstance(others, Mapping) and others.keys() <= dark.keys()):
            raise LleError("with named sets, label and pairs must be dicts with the names of those sets")
    labels, lists = ({n: as_path("label or pairs", p) for n, p in dict(each or {}).items()} for each in (label, pairs))  # type: ignore[arg-type]
    return [DataSet(str(name), as_path("dark", path), labels.get(name), lists.get(name)) for name, path in dark.items()]
