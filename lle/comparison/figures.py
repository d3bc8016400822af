"""The paper's figures: grids with a zoomed crop, match drawings, and quality against time."""

import math
from collections.abc import Iterable
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

from lle.base.outputs import Output
from lle.base.pixels import Pixels, resized
from lle.comparison.summary import Table

PANEL_WIDTH, CAPTION_HEIGHT, GAP = 480, 26, 6
ZOOM_SHARE, INSET_SHARE = 0.14, 0.5  # of the picture's shorter side
YELLOW = (255, 210, 0)
FONT = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"


def busiest_square(rgb: Pixels) -> tuple[slice, slice]:
    """Where a zoom shows the most: the strongest detail, away from the edges and from the inset's corner."""
    height, width = rgb.shape[:2]
    side = max(1, round(ZOOM_SHARE * min(height, width)))
    small = np.sqrt(resized(rgb, 128, 128).mean(axis=2, dtype=np.float32))
    detail = cv2.blur(np.abs(cv2.Laplacian(small, cv2.CV_32F)), (13, 13))
    detail[52:, 52:] = 0
    detail = np.pad(detail[8:-8, 8:-8], 8)
    row, column = np.unravel_index(detail.argmax(), detail.shape)
    top, left = (int(np.clip(at * n / 128 - side / 2, 0, n - side)) for at, n in ((row, height), (column, width)))
    return slice(top, top + side), slice(left, left + side)


def panel(rgb: Pixels, width: int = PANEL_WIDTH) -> Pixels:
    scale = min(width / rgb.shape[1], width / rgb.shape[0])
    return resized(rgb, *(max(1, round(side * scale)) for side in rgb.shape[1::-1]))


def zoomed_panel(rgb: Pixels, square: tuple[slice, slice]) -> Pixels:
    view = panel(rgb)
    scale, side = view.shape[1] / rgb.shape[1], max(1, round(INSET_SHARE * min(view.shape[:2])))
    view[-side:, -side:] = cv2.resize(rgb[square], (side, side), interpolation=cv2.INTER_AREA)
    rows, columns = (np.multiply([part.start, part.stop], scale).astype(int).tolist() for part in square)
    cv2.rectangle(view, (columns[0], rows[0]), (columns[1], rows[1]), YELLOW)
    cv2.rectangle(view, (view.shape[1] - side, view.shape[0] - side), (view.shape[1] - 1, view.shape[0] - 1), YELLOW)
    return view


def grid(panels: Iterable[tuple[str, Pixels]], most_columns: int) -> Pixels:
    """Panels of one size, each over its caption."""
    cells = list(panels)
    rows = math.ceil(len(cells) / most_columns)
    columns = math.ceil(len(cells) / rows)
    height, width = cells[0][1].shape[:2]
    step_x, step_y = max(width, 200) + GAP, height + CAPTION_HEIGHT + GAP
    sheet = Image.new("RGB", (columns * step_x + GAP, rows * step_y + GAP), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.truetype(FONT, 17)
    for index, (caption, pixels) in enumerate(cells):
        left, top = GAP + index % columns * step_x, GAP + index // columns * step_y
        sheet.paste(Image.fromarray(pixels), (left, top))
        pen.text((left, top + height + 3), _drawable(caption), "black", font)
    return np.asarray(sheet)


def plot_quality_against_time(table: Table, output: Output) -> bool:
    """PSNR if there is one, else the first metric. False if there is nothing to plot."""
    keys = [column.key for column in table.columns]
    index = keys.index("psnr") if "psnr" in keys else 0
    rows = [row for row in table.rows if math.isfinite(row.cells[-1].value + row.cells[index].value)]
    if not rows or len(keys) < 2:
        return False
    figure = Figure(figsize=(8, 5), dpi=130, layout="constrained")
    axes = figure.subplots()
    for row in rows:
        point = row.cells[-1].value, row.cells[index].value
        axes.scatter(*point, color="C3" if row.request.is_ours else "C0")
        name = _drawable(row.marked_name)
        axes.annotate(name, point, xytext=(5, 3), textcoords="offset points", fontsize=8, parse_math=False)
    axes.set(xscale="log", xlabel="Seconds a picture", ylabel=table.headings()[index + 1])
    axes.margins(0.12, 0.06)
    axes.grid(alpha=0.25)
    with output.writing() as partial:
        figure.savefig(partial, format="png")
    return True


def _drawable(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().split())
