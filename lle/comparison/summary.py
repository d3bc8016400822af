"""From the scores of single pictures to the paper's tables, with paired confidence intervals."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import stdtrit

from lle.comparison.requests import LABEL, Request
from lle.comparison.runner import Comparison
from lle.evaluation.scoring import defined_mean

CONFIDENCE = 0.95
TIE, RETRAINED_MARK = "†", "*"


@dataclass(frozen=True)
class Column:
    key: str
    title: str
    style: str  # a format specification
    lower_is_better: bool | None = None  # None: the column is not ranked


@dataclass(frozen=True)
class Cell:
    value: float
    text: str
    best: bool = False
    tied: bool = False  # the pictures cannot tell it from the best


@dataclass(frozen=True)
class Row:
    name: str
    request: Request
    cells: list[Cell]

    @property
    def marked_name(self) -> str:
        return self.name + (RETRAINED_MARK if self.request.is_retrained else "")


@dataclass
class Table:
    stem: str
    caption: str
    corner: str
    columns: list[Column]
    rows: list[Row] = field(default_factory=list)
    differences: list[dict[str, Any]] = field(default_factory=list)

    def headings(self) -> list[str]:
        arrows = {None: "", True: " ↓", False: " ↑"}
        return [self.corner, *(column.title + arrows[column.lower_is_better] for column in self.columns)]

    def text_rows(self) -> list[list[str]]:
        return [
            [row.marked_name, *(cell.text + (TIE if cell.tied else " ") for cell in row.cells)] for row in self.rows
        ]

    def legend(self) -> str:
        parts = []
        if any(row.request.is_retrained for row in self.rows):
            parts.append(f"{RETRAINED_MARK} Retrained by lle, not the authors' weights.")
        cells = [cell for row in self.rows for cell in row.cells]
        if any(cell.text.endswith(")") for cell in cells):
            parts.append("(n/m) The score is defined for only n of the m pictures.")
        if any(cell.tied for cell in cells):
            parts.append(f"{TIE} The paired {CONFIDENCE:.0%} interval of its distance from the best includes zero.")
        return " ".join(parts)


def paired_interval(first: list[float], second: list[float]) -> tuple[float, float, float, int]:
    """The mean of `first - second`, the ends of its Student interval, and how many finite pairs there are."""
    gaps = np.array([a - b for a, b in zip(first, second) if math.isfinite(a) and math.isfinite(b)])
    if len(gaps) < 2:
        return math.nan, math.nan, math.nan, len(gaps)
    reach = stdtrit(len(gaps) - 1, (1 + CONFIDENCE) / 2) * gaps.std(ddof=1) / math.sqrt(len(gaps))
    return float(gaps.mean()), float(gaps.mean() - reach), float(gaps.mean() + reach), len(gaps)


def summarise(comparison: Comparison) -> list[Table]:
    """Quality; matching, if there are labels; noise."""
    scores = [Column(m.name, m.title, f".{m.digits}f", m.lower_is_better) for m in comparison.metrics]
    quality = [*(column for column in scores if column.key != "noise"), Column("seconds", "Seconds", ".3f")]
    points = ".0f" if len(comparison.subjects) == 1 else ".1f"
    matching = [
        Column("feature_points", "Feature Points", points),
        Column("match_points", "Match Points", points, False),
        Column("match_rate", "Match Rate", ".1%", False),
        Column("inliers", "Inliers", points, False),
    ]
    tables = [
        Table("quality", "Image quality", "Method", quality),
        *([Table("matching", "SIFT matching", "Match Mode", matching)] if comparison.has_labels else []),
        Table("noise", "Noise", "Image", [Column("noise", "Local Variance Noise Estimation", ".7f", True)]),
    ]
    for table in tables:
        requests = [request for request in comparison.requests if request.label != LABEL or table.stem != "quality"]
        columns = [_cells(comparison, requests, column, table) for column in table.columns]
        suffix = f"/{LABEL}" if table.stem == "matching" else ""
        table.rows = [Row(request.label + suffix, request, list(cells)) for request, *cells in zip(requests, *columns)]
    return tables


def values_of(comparison: Comparison, request: Request, key: str) -> list[float]:
    found = (r.seconds if key == "seconds" else r.scores.get(key) for r in comparison.outcomes[request].results)
    return [math.nan if value is None else value for value in found]


def _cells(comparison: Comparison, requests: list[Request], column: Column, table: Table) -> list[Cell]:
    values = {request.label: values_of(comparison, request, column.key) for request in requests}
    means = {label: defined_mean(own)[0] for label, own in values.items()}
    counts = {label: defined_mean(own)[1] for label, own in values.items()}
    most = max((counts[request.label] for request in requests if not request.is_baseline), default=0)
    ranked = column.lower_is_better is not None and most > 0
    rivals = [e.label for e in requests if ranked and not e.is_baseline and counts[e.label] == most]
    best = (min if column.lower_is_better else max)(rivals, key=means.__getitem__, default="")
    cells = []
    for label, mean in means.items():
        is_best, tied = label in rivals and mean == means[best], False
        if label in rivals and label != best and len(comparison.subjects) > 1:
            gap, low, high, count = paired_interval(values[label], values[best])
            tied = low <= 0 <= high and not is_best
            interval = {"Difference": gap, "Low": low, "High": high, "Pictures": count}
            table.differences.append({"Metric": column.title, "Method": label, "Best": best} | interval)
        covered = f" ({counts[label]}/{len(values[label])})" * (counts[label] < len(values[label]))
        cells.append(Cell(mean, format(mean, column.style) + covered if counts[label] else "", is_best, tied))
    return cells
