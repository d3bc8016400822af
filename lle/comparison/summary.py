"""From the scores of single pictures to the paper's tables, with paired confidence intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from lle.comparison.requests import LABEL, RETRAINED_MARK, Request
from lle.comparison.runner import COUNTED_SIDE, Comparison
from lle.comparison.settings import TABLES
from lle.comparison.store import hardware_of
from lle.evaluation.metrics import METRICS
from lle.evaluation.scoring import defined_mean

CONFIDENCE = 0.95
FEWEST_FOR_TIES = 10  # with fewer pictures, nearly every interval includes zero
TIE = "†"
SIGNIFICANT = "three digits"
TITLES = {
    "quality": ("Image quality", "Method"),
    "matching": ("SIFT matching", "Match Mode"),
    "noise": ("Noise", "Image"),
}


@dataclass(frozen=True)
class Column:
    key: str
    title: str
    style: str  # a format specification, or SIGNIFICANT
    meaning: str
    lower_is_better: bool | None = None  # None: the column is not ranked
    group: str = ""  # its set, if there are several

    @property
    def heading(self) -> str:
        return self.title + {None: "", True: " ↓", False: " ↑"}[self.lower_is_better]

    @property
    def full_title(self) -> str:
        return f"{self.group} {self.title}".strip()


SECONDS = Column("seconds", "Seconds", SIGNIFICANT, "from one picture in memory to its result, on average")
COSTS = (
    Column("parameters", "Parameters", ",.0f", "the network's weights"),
    Column(
        "gmacs",
        "GMACs",
        SIGNIFICANT,
        f"billions of multiply-adds in convolutions and matrix products, at {COUNTED_SIDE}x{COUNTED_SIDE}",
    ),
)


@dataclass(frozen=True)
class Cell:
    value: float = math.nan
    text: str = ""
    place: int = 0  # 1 for the best, 2 for the second best
    tied: bool = False  # the pictures cannot tell it from the best


@dataclass(frozen=True)
class Row:
    name: str
    request: Request
    cells: list[Cell]

    @property
    def marked_name(self) -> str:
        return self.request.marked_label + self.name.removeprefix(self.request.label)


@dataclass
class Table:
    stem: str
    sets: list[str]  # each with its size
    columns: list[Column]
    rows: list[Row] = field(default_factory=list)  # empty ones too
    differences: list[dict[str, Any]] = field(default_factory=list)
    hardware: list[str] = field(default_factory=list)

    @property
    def corner(self) -> str:
        return TITLES[self.stem][1]

    @property
    def caption(self) -> str:
        return f"{TITLES[self.stem][0]} on {' and '.join(filter(None, [', '.join(self.sets[:-1]), self.sets[-1]]))}"

    @property
    def filled_rows(self) -> list[Row]:
        return [row for row in self.rows if any(cell.text for cell in row.cells)]

    def headings(self) -> list[str]:
        return [self.corner, *(f"{column.group} {column.heading}".strip() for column in self.columns)]

    def text_rows(self) -> list[list[str]]:
        return [
            [r.marked_name, *(cell.text + (TIE if cell.tied else " ") for cell in r.cells)] for r in self.filled_rows
        ]

    def legend(self, has_styles: bool = True) -> str:
        cells, keys = [cell for row in self.rows for cell in row.cells], {column.key for column in self.columns}
        parts = {
            "The best is bold.": has_styles and any(cell.place == 1 for cell in cells),
            "The second best is underlined.": has_styles and any(cell.place == 2 for cell in cells),
            f"{RETRAINED_MARK} Retrained by lle, not the authors' weights.": any(
                row.request.is_retrained for row in self.filled_rows
            ),
            "(n/m) The score is defined for only n of the m pictures.": any(cell.text.endswith(")") for cell in cells),
            f"{TIE} The paired {CONFIDENCE:.0%} interval of its distance from the best includes zero.": any(
                cell.tied for cell in cells
            ),
            f"Seconds a picture on {' and '.join(self.hardware)}.": self.hardware,
            f"GMACs at {COUNTED_SIDE}x{COUNTED_SIDE}.": "gmacs" in keys and self.hardware,
            "The match rate is the mean of each picture's rate.": "match_rate" in keys,
        }
        return " ".join(part for part, applies in parts.items() if applies)


def paired_interval(first: list[float], second: list[float]) -> tuple[float, float, float, int]:
    """The mean of `first - second`, the ends of its Student interval, and how many finite pairs there are."""
    gaps = np.array([a - b for a, b in zip(first, second) if math.isfinite(a) and math.isfinite(b)])
    if len(gaps) < 2:
        return math.nan, math.nan, math.nan, len(gaps)
    reach = stdtrit(len(gaps) - 1, (1 + CONFIDENCE) / 2) * gaps.std(ddof=1) / math.sqrt(len(gaps))
    return float(gaps.mean()), float(gaps.mean() - reach), float(gaps.mean() + reach), len(gaps)


def summarise(comparison: Comparison) -> list[Table]:
    count, resize = len(comparison.subjects), comparison.settings.resize
    size = f"{count:,} picture{'s' * (count > 1)}" + (", resized to {}x{}".format(*resize) if resize else "")
    tables = [
        Table(stem, [f"{comparison.data.name} ({size})"], _columns(comparison, stem)) for stem in comparison.tables
    ]
    for table in tables:
        requests = [request for request in comparison.requests if request.label != LABEL or table.stem != "quality"]
        columns = [_cells(comparison, requests, column, table) for column in table.columns]
        suffix = f"/{LABEL}" if table.stem == "matching" else ""
        table.rows = [Row(request.label + suffix, request, list(cells)) for request, *cells in zip(requests, *columns)]
        if table.stem == "quality":
            costs = (outcome.cost for outcome in comparison.outcomes.values())
            table.hardware = list(dict.fromkeys(hardware_of(cost.device) for cost in costs if cost))
    return tables


def side_by_side(tables_of: dict[str, list[Table]]) -> list[Table]:
    """A group of columns for each set. No score is pooled."""
    joined = []
    for stem in TABLES:
        if not (parts := {name: table for name, tables in tables_of.items() for table in tables if table.stem == stem}):
            continue
        columns = [replace(c, group=name) for name, part in parts.items() for c in part.columns if c not in COSTS]
        table = Table(stem, [part.sets[0] for part in parts.values()], [*columns, *COSTS * (stem == "quality")])
        cells_of: dict[str, dict[str, Cell]] = {}
        for name, part in parts.items():
            table.differences += [{"Set": name} | difference for difference in part.differences]
            table.hardware = list(dict.fromkeys(table.hardware + part.hardware))
            for row in part.rows:
                titles = (column.title if column in COSTS else f"{name} {column.title}" for column in part.columns)
                cells_of.setdefault(row.name, {}).update(pair for pair in zip(titles, row.cells) if pair[1].text)
        for row in max((part.rows for part in parts.values()), key=len):
            table.rows.append(replace(row, cells=[cells_of[row.name].get(c.full_title, Cell()) for c in table.columns]))
        joined.append(table)
    return joined


def _columns(comparison: Comparison, stem: str) -> list[Column]:
    if stem == "noise":
        return [Column("noise", "Local Variance Noise Estimation", ".7f", METRICS["noise"].definition, True)]
    if stem == "quality":
        metrics = (metric for metric in comparison.metrics if metric.name != "noise")
        scores = (Column(m.name, m.title, f".{m.digits}f", m.definition, m.lower_is_better) for m in metrics)
        return [*scores, SECONDS, *COSTS]
    points = ".0f" if len(comparison.subjects) == 1 else ".1f"
    return [
        Column("feature_points", "Feature Points", points, "SIFT points in the result"),
        Column("match_points", "Match Points", points, "those that have a clear match in the label", False),
        Column("match_rate", "Match Rate", ".1%", "the mean of each picture's matches over its points", False),
        Column("inliers", "Inliers", points, "the matches that fit one homography", False),
    ]


def _values_of(comparison: Comparison, request: Request, key: str) -> list[float]:
    outcome = comparison.outcomes[request]
    if key in ("parameters", "gmacs"):
        cost = outcome.cost
        value = cost and (cost.parameters if key == "parameters" else cost.multiply_adds and cost.multiply_adds / 1e9)
        return [value] if value else []
    found = (result.seconds if key == "seconds" else result.scores.get(key) for result in outcome.results)
    return [math.nan if value is None else value for value in found]


def _cells(comparison: Comparison, requests: Sequence[Request], column: Column, table: Table) -> list[Cell]:
    values = {request.label: _values_of(comparison, request, column.key) for request in requests}
    means = {label: defined_mean(own)[0] for label, own in values.items()}
    counts = {label: defined_mean(own)[1] for label, own in values.items()}
    most = max((counts[request.label] for request in requests if not request.is_baseline), default=0)
    ranked = column.lower_is_better is not None and most > 0
    rivals = [e.label for e in requests if ranked and not e.is_baseline and counts[e.label] == most]
    rivals.sort(key=means.__getitem__, reverse=not column.lower_is_better)
    podium = list(dict.fromkeys(means[label] for label in rivals))[: 1 + (len(rivals) > 2)]
    cells = []
    for label, mean in means.items():
        place, tied = podium.index(mean) + 1 if label in rivals and mean in podium else 0, False
        if label in rivals[1:] and len(comparison.subjects) > 1:
            gap, low, high, count = paired_interval(values[label], values[rivals[0]])
            tied = low <= 0 <= high and place != 1 and count >= FEWEST_FOR_TIES
            interval = {"Difference": gap, "Low": low, "High": high, "Pictures": count}
            table.differences.append({"Metric": column.title, "Method": label, "Best": rivals[0]} | interval)
        covered = f" ({counts[label]}/{len(values[label])})" * (counts[label] < len(values[label]))
        cells.append(Cell(mean, _formatted(mean, column.style) + covered if counts[label] else "", place, tied))
    return cells


def _formatted(value: float, style: str) -> str:
    if style != SIGNIFICANT:
        return format(value, style)
    rounded = float(f"{value:.3g}")
    return f"{rounded:.{max(0, 2 - math.floor(math.log10(rounded or 1)))}f}"
