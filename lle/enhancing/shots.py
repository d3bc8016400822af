"""Where a clip's shots begin, and how its light trembles, from coarse views of its frames."""

import cv2
import numpy as np

from lle.base.pixels import Pixels, to_float

GRID = (12, 8)
BLACK, DARKEST = 1.5 / 255, 2 / 255
MOST_FLICKER, FLICKER_MEMORY = 0.015, 0.9
CUT_LIGHT, CUT_LAYOUT = (
    0.3,
    0.35,
)  # a jump of the log brightness; one of its layout, as a share of the layout's contrast
SUDDEN = 2.5  # times the change of the frame before, so that a quick pan or a fade is no cut


class Look:
    """Log brightness, so that the dark counts as much as any; coarse, so that noise and small moves do not."""

    def __init__(self, rgb: Pixels) -> None:
        cells = cv2.resize(to_float(cv2.resize(rgb, (192, 128))), GRID, interpolation=cv2.INTER_AREA).mean(axis=2)
        self.mean, self.cells = float(cells.mean()), np.log(cells.ravel() + DARKEST)
        self.level = float(np.sort(cells.ravel())[-cells.size // 4])  # a title does not count


def differences(others: Pixels, cells: Pixels) -> tuple[Pixels, Pixels]:
    """How much the light differs, and how much else, in the half of the cells that agree best.

    So whatever fills under half of the frame does not count.
    """
    change, half = np.sort(others - cells), len(cells) // 2
    widths = change[..., half:] - change[..., :half]
    best = widths.argmin(-1, keepdims=True)
    lowest, width = (np.take_along_axis(each, best, -1)[..., 0] for each in (change, widths))
    return lowest + width / 2, width / 2


class Flicker:
    """A codec and the mains make the light tremble, which a lift would magnify."""

    def __init__(self) -> None:
        self._before: Look | None = None
        self._excess = 0.0

    def gain_against(self, look: Look, is_cut: bool) -> float:
        before, self._before = self._before, look
        if before is None or is_cut:
            self._excess = 0
            return 1
        change, (light, unlike) = look.cells - before.cells, differences(look.cells, before.cells)
        step = change[np.abs(change - light) <= 5 * unlike + 1e-6].mean() * (1 + DARKEST / max(look.mean, BLACK))
        self._excess = float(np.clip(FLICKER_MEMORY * (self._excess + step), -MOST_FLICKER, MOST_FLICKER))
        return float(np.exp(-self._excess))


class Cuts:
    def __init__(self) -> None:
        self._before: Look | None = None
        self._pace = (0.0, 0.0)

    def is_cut(self, look: Look) -> bool:
        before, self._before = self._before, look
        if before is None or look.mean < BLACK:
            return False
        light, layout = (abs(float(each)) for each in differences(look.cells, before.cells))
        (light_before, layout_before), self._pace = self._pace, (light, layout)
        contrast = max(np.median(np.abs(each.cells - np.median(each.cells))) for each in (before, look))
        return (
            light > max(CUT_LIGHT, SUDDEN * light_before)
            or layout > max(CUT_LAYOUT * contrast + 0.02, SUDDEN * layout_before)
            or (before.mean < BLACK / 2 and light > 0.2)
        )
