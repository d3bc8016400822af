"""The paper's figures, 7 inches wide: grids with an enlarged crop, match drawings, and quality against time."""

import math
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import cv2
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from lle.base.outputs import OutputFolder
from lle.base.parallel import CORES, map_ahead
from lle.base.pixels import Pixels, resized
from lle.comparison.lettering import lettering
from lle.comparison.summary import Table

WIDTH, GAP, DPI = 7.0, 0.04, 300  # inches
TYPE_SIZE, LABEL_WIDTH, LEADING = 8, 130, 1.25  # points, and lines
CROP_SHARE = (0.24, 0.12)  # width and height, both of the picture's width
TALLEST = 1.5  # a panel's height over its width
MOST_AT_ONCE = 4
YELLOW = (255, 210, 0)

Crop = tuple[int, ...]  # left, top, width, height


class Panel(NamedTuple):
    caption: list[str]  # each part starts a line
    pixels: Pixels


def columns_for(count: int, most: int) -> int:
    return math.ceil(count / math.ceil(count / most))


def busiest_crop(rgb: Pixels) -> Crop:
    """Where an enlargement shows the most: the strongest detail, away from the edges."""
    sides = rgb.shape[1::-1]
    size = [min(side, max(1, round(share * sides[0]))) for share, side in zip(CROP_SHARE, sides)]
    small = np.sqrt(resized(rgb, 128, 128).mean(axis=2, dtype=np.float32))
    detail = np.pad(cv2.blur(np.abs(cv2.Laplacian(small, cv2.CV_32F)), (25, 15))[8:-8, 8:-8], 8)
    middle = np.unravel_index(detail.argmax(), detail.shape)[::-1]
    return *(int(np.clip(at * side / 128 - n / 2, 0, side - n)) for at, side, n in zip(middle, sides, size)), *size


def fitted(rgb: Pixels, columns: int) -> Pixels:
    """At a panel's size in print."""
    width = round(_panel_width(columns) * DPI)
    scale = min(width / rgb.shape[1], TALLEST * width / rgb.shape[0])
    return resized(rgb, *(max(1, round(side * scale)) for side in rgb.shape[1::-1]))


def with_crop(rgb: Pixels, crop: Crop, columns: int) -> Pixels:
    """The crop stands under the picture, and hides none of it."""
    view, (left, top, width, height) = fitted(rgb, columns), crop
    corners = (
        (np.array([[left, top], [left + width, top + height]]) * view.shape[1] / rgb.shape[1]).astype(int).tolist()
    )
    cv2.rectangle(view, *corners, YELLOW, 2)  # type: ignore[call-overload]
    scale = view.shape[1] / max(width, height)
    size = [max(1, round(side * scale)) for side in (width, height)]
    enlarged = cv2.resize(rgb[top : top + height, left : left + width], size, interpolation=cv2.INTER_AREA)
    cv2.rectangle(enlarged, (0, 0), (size[0] - 1, size[1] - 1), YELLOW, 3)
    return np.vstack([view, np.pad(enlarged, ((4, 0), (0, view.shape[1] - size[0]), (0, 0)), constant_values=255)])


def grid(panels: Sequence[Panel], columns: int) -> Figure:
    """Panels of one size, each over its caption."""
    step, (height, width) = _panel_width(columns) + GAP, np.divide(panels[0].pixels.shape[:2], DPI)
    captions = [[lettering(part, TYPE_SIZE, 72 * (step - 2 * GAP)) for part in panel.caption] for panel in panels]
    lines = [sum(1 + text.count("\n") for text, _ in caption) for caption in captions]
    line_height = TYPE_SIZE * LEADING / 72
    heights = [height + max(lines[at : at + columns]) * line_height + 2 * GAP for at in range(0, len(panels), columns)]
    figure = Figure(figsize=(WIDTH, total := sum(heights)))
    for number, (panel, caption) in enumerate(zip(panels, captions)):
        row, column = divmod(number, columns)
        middle, bottom = column * step + (step - GAP) / 2, total - sum(heights[:row]) - height
        axes = figure.add_axes(((middle - width / 2) / WIDTH, bottom / total, width / WIDTH, height / total))
        axes.imshow(panel.pixels, interpolation="none", aspect="auto")
        axes.set_axis_off()
        for index, (line, font) in enumerate((line, font) for text, font in caption for line in text.split("\n")):
            place = middle / WIDTH, (bottom - (index + 0.9) * line_height) / total
            figure.text(*place, line, fontproperties=font, ha="center", parse_math=False)
    return figure


def quality_against_time(table: Table) -> Figure | None:
    """PSNR if there is one, else the first metric. None if there is nothing to plot."""
    keys = [column.key for column in table.columns]
    score, time = keys.index("psnr") if "psnr" in keys else 0, keys.index("seconds")
    rows = [row for row in table.rows if math.isfinite(row.cells[time].value + row.cells[score].value)]
    if not rows or score == time:
        return None
    lines = sum(1 + lettering(row.marked_name, TYPE_SIZE, LABEL_WIDTH)[0].count("\n") for row in rows)
    figure = Figure(figsize=(WIDTH, max(4.2, 0.18 * lines)), layout="constrained")
    axes, points = figure.subplots(), [(row.cells[time].value, row.cells[score].value) for row in rows]
    seconds, scores = zip(*points)
    axes.scatter(seconds, scores, s=18, c=["C3" if row.request.is_ours else "C0" for row in rows], zorder=3)
    axes.set(xscale="log", xlabel="Seconds a picture", ylabel=table.columns[score].heading)
    axes.margins(0.15, 0.1)
    axes.grid(alpha=0.25)
    FigureCanvasAgg(figure).draw()
    figure.set_layout_engine("none")
    _label_points(axes, points, [row.marked_name for row in rows])
    return figure


def save(figures: Iterable[tuple[str, Figure]], folder: OutputFolder) -> None:
    """Each under its stem, side by side: most of the time goes into compressing their pixels."""

    def write(named: tuple[str, Figure]) -> None:
        stem, figure = named
        for kind, options in (("png", {"pil_kwargs": {"compress_level": 1}}), ("pdf", {})):
            with folder.file(f"{stem}.{kind}").writing() as partial:
                figure.savefig(partial, format=kind, dpi=DPI, **options)  # type: ignore[arg-type]

    with matplotlib.rc_context({"pdf.fonttype": 42}):  # publishers refuse Type 3 fonts
        list(map_ahead(write, figures, min(CORES, MOST_AT_ONCE), spare=0))


def _panel_width(columns: int) -> float:
    return (WIDTH + GAP) / columns - GAP


def _label_points(axes: Axes, points: list[tuple[float, float]], names: list[str]) -> None:
    """Each label takes the nearest place that is free and inside the axes. One that had to go far gets a line."""
    centres, frame = axes.transData.transform(points), axes.get_window_extent()
    taken = [Bbox.from_bounds(x - 4, y - 4, 8, 8) for x, y in centres]
    for point, centre, name in zip(points, centres, names):
        text, font = lettering(name, TYPE_SIZE, LABEL_WIDTH)
        label = axes.text(*point, text, fontproperties=font, ha="center", va="center", parse_math=False)
        size = np.add(label.get_window_extent().size, 3)
        for reach, turn in product(range(5, 700, 9), (0, 4, 2, 6, 1, 7, 3, 5, *np.arange(0.25, 8, 0.5))):
            direction = np.array([math.cos(turn * math.pi / 4), math.sin(turn * math.pi / 4)])
            middle = centre + direction * reach + np.sign(direction.round(2)) * size / 2
            box = Bbox.from_bounds(*(middle - size / 2), *size)
            if frame.count_contains(box.corners()) == 4 and not box.count_overlaps(taken):
                break
        taken.append(box)
        label.set_position(tuple(axes.transData.inverted().transform(middle)))
        if reach > 5:
            end = axes.transData.inverted().transform(centre + direction * reach)
            axes.plot(*zip(point, end), color="0.5", linewidth=0.5, scalex=False, scaley=False)
