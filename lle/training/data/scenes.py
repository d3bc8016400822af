"""Telling which pictures show the same scene, whatever their exposure."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata

from lle.base.pixels import Pixels

SAME_VIEW = 0.9  # correlation of two signatures
BLOCK = 1024


def signature(rgb: Pixels) -> Pixels:
    """The order of brightness in a 20x14 thumbnail, as a unit vector."""
    small = cv2.resize(rgb, (160, 112), interpolation=cv2.INTER_AREA).sum(axis=2, dtype=np.float32)
    order = rankdata(cv2.resize(small, (20, 14), interpolation=cv2.INTER_AREA)).astype(np.float32)
    order -= order.mean()
    return order / max(np.linalg.norm(order), 1e-6)


def group_scenes(signatures: Pixels, links: list[tuple[int, int]]) -> NDArray[np.int32]:
    """A scene number for each picture. Near-duplicates share one, and so do the pictures in each of `links`."""
    count = len(signatures)
    scenes = _components(count, np.array(links, int).reshape(-1, 2).T)
    for start in range(0, count, BLOCK):
        rows, columns = np.nonzero(signatures[start : start + BLOCK] @ signatures[start:].T > SAME_VIEW)
        scenes = _components(count, scenes[np.stack([rows, columns]) + start])[scenes]
    return scenes


def _components(count: int, edges: Pixels) -> NDArray[np.int32]:
    graph = coo_array((np.ones(edges.shape[1], bool), tuple(edges)), shape=(count, count))
    return connected_components(graph, directed=False)[1]
