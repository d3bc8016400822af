"""SIFT matching between an enhanced picture and its label (section 4.4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lle.base.errors import explained
from lle.base.pixels import Pixels, as_rgb8, shrunk

RATIO = 0.75  # Lowe's test; the paper gives no value
RANSAC_PIXELS = 3.0
MOST_PIXELS = 4_200_000  # SIFT needs about 240 bytes a pixel, and matching is quadratic in the points
DISTANCES_AT_ONCE = 1 << 22
MOST_LINES = 150
DEFINITION = f"OpenCV SIFT, exhaustive search, ratio {RATIO}; inliers fit a homography within {RANSAC_PIXELS:g} pixels"
DRAWING_LEGEND = f"Green lines fit the homography, and red ones do not. At most {MOST_LINES} are drawn, taken evenly."
COLUMNS = ("feature_points", "match_points", "match_rate", "inliers")


@dataclass(frozen=True)
class Features:
    rgb: Pixels  # as matched, so perhaps scaled down
    scale: float
    points: Pixels
    descriptors: Pixels

    @property
    def nbytes(self) -> int:
        return self.rgb.nbytes + self.descriptors.nbytes


@dataclass(frozen=True)
class Match:
    first: Features
    second: Features
    pairs: Pixels  # indices into the first's points and the second's
    verified: Pixels  # which pairs fit one homography

    @property
    def feature_points(self) -> int:
        return len(self.first.points)

    @property
    def match_points(self) -> int:
        return len(self.pairs)

    @property
    def match_rate(self) -> float:
        """From 0 to 1."""
        return self.match_points / max(self.feature_points, 1)

    @property
    def inliers(self) -> int:
        return int(self.verified.sum())

    def row(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in COLUMNS}


def match(enhanced: Pixels, label: Pixels) -> Match:
    """Pictures over 4.2 megapixels are scaled down first; `first.scale` and `second.scale` say how far."""
    with explained("cannot match the pictures"):
        return match_features(find_features(as_rgb8(enhanced)), find_features(as_rgb8(label)))


def find_features(rgb: Pixels) -> Features:
    small = shrunk(rgb, MOST_PIXELS)
    keypoints, descriptors = cv2.SIFT.create().detectAndCompute(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), None)
    points = np.array([keypoint.pt for keypoint in keypoints], np.float32).reshape(-1, 2)
    return Features(small, small.shape[1] / rgb.shape[1], points, descriptors if keypoints else np.empty((0, 128)))


def match_features(first: Features, second: Features) -> Match:
    pairs = _ratio_test(first.descriptors, second.descriptors)
    verified = np.zeros(len(pairs), bool)
    if len(pairs) > 4:  # any four fit a homography. OpenCV's RANSAC starts from a fixed seed on each call
        _, mask = cv2.findHomography(first.points[pairs[:, 0]], second.points[pairs[:, 1]], cv2.RANSAC, RANSAC_PIXELS)
        verified = verified if mask is None else mask.ravel() > 0
    return Match(first, second, pairs, verified)


def _ratio_test(first: Pixels, second: Pixels) -> Pixels:
    """Exhaustive, as matrix products. Descriptors are small whole numbers, so float32 is exact."""
    found = [np.empty((0, 2), int)]
    if len(second) >= 2:
        norms, step = np.vecdot(second, second), max(1, DISTANCES_AT_ONCE // len(second))
        for start in range(0, len(first), step):
            block = first[start : start + step]
            distances = (-2 * block) @ second.T
            distances += norms
            rows, nearest, own = np.arange(len(block)), distances.argmin(axis=1), np.vecdot(block, block)
            best = distances[rows, nearest] + own
            distances[rows, nearest] = np.inf
            passed = best < RATIO**2 * (distances.min(axis=1) + own).astype(np.float64)
            found.append(np.column_stack([rows + start, nearest])[passed])
    return np.concatenate(found)


def draw(result: Match) -> Pixels:
    """The paper's Figure 11."""
    sides: Sequence[Pixels] = (result.first.rgb, result.second.rgb)
    height, offset = max(len(side) for side in sides), np.array([sides[0].shape[1], 0])
    canvas = np.hstack([np.pad(side, ((0, height - len(side)), (0, 0), (0, 0))) for side in sides])
    thickness = 1 + height // 1000
    for index in np.linspace(0, len(result.pairs) - 1, min(MOST_LINES, len(result.pairs))).astype(int):
        first, second = result.pairs[index]
        ends = [
            point.round().astype(int).tolist()
            for point in (result.first.points[first], result.second.points[second] + offset)
        ]
        colour = (60, 230, 90) if result.verified[index] else (255, 60, 60)
        cv2.line(canvas, ends[0], ends[1], colour, thickness, cv2.LINE_AA)
        for end in ends:
            cv2.circle(canvas, end, 3 * thickness, colour, thickness, cv2.LINE_AA)
    return canvas
