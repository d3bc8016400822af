import cv2
import numpy as np
import pandas as pd
import pytest
from helpers import load, names_in, save
from skimage import data

from lle import match
from lle.evaluation import matching

PHOTO = data.astronaut()
WARP = np.array([[0.9, 0.15, 10], [-0.12, 0.95, 40], [1e-4, 0, 1]])
WARPED = cv2.warpPerspective(PHOTO, WARP, (512, 512))


def test_inliers_follow_a_known_warp():
    result = match(PHOTO, WARPED)
    first, second = result.pairs[result.verified].T
    errors = cv2.perspectiveTransform(result.first.points[None, first], WARP)[0] - result.second.points[second]
    assert 400 < result.inliers < result.match_points < result.feature_points
    assert np.linalg.norm(errors, axis=1).max() < 4
    assert match(PHOTO, WARPED).row() == result.row()


def test_the_search_equals_opencv_s_brute_force(monkeypatch):
    monkeypatch.setattr(matching, "DISTANCES_AT_ONCE", 100_000)
    result = match(PHOTO, WARPED)
    nearest = cv2.BFMatcher().knnMatch(result.first.descriptors, result.second.descriptors, 2)
    assert result.pairs.tolist() == [[a.queryIdx, a.trainIdx] for a, b in nearest if a.distance < 0.75 * b.distance]


def test_the_paper_s_table_3(shared):
    label, dark = (cv2.resize(load(shared / f"data/lol/table3/{side}/485.png"), (540, 360)) for side in ("high", "low"))
    assert match(label, label).row() == {"feature_points": 739, "match_points": 739, "match_rate": 1, "inliers": 739}
    assert not any(match(dark, label).row().values())


@pytest.mark.parametrize("command", ["match", "sift-match"])
def test_folders_csv_and_plots(lle, here, command):
    for name, pixels in {"same": PHOTO, "black": PHOTO * 0}.items():
        save(f"out/{name}.png", pixels)
        save(f"truth/{name}.bmp", PHOTO)
    result = lle(command, "out", "truth", "--csv", "m.csv", "--plot", "plots")
    table = pd.read_csv("m.csv")
    assert list(table) == ["image", "feature_points", "match_points", "match_rate", "inliers"]
    assert table["match_rate"].tolist() == [0, 1]
    assert "50.0%" in result.out  # the mean of the rates, not the rate of the sums
    assert names_in("plots") == ["black.png.matches.png", "same.png.matches.png"]


def test_one_pair_with_downscaling_stated(lle, refused, here, monkeypatch):
    monkeypatch.setattr(matching, "MOST_PIXELS", 256 * 256)
    files = save("a.png", PHOTO), save("b.png", WARPED)
    assert "downscaled" in lle("match", *files, "--plot", "m.png").err
    assert load("m.png").shape == (256, 512, 3)
    assert "never overwritten" in refused("match", *files, "--plot", "b.png")
    assert "no drawing" in refused("match", *files, "--plot", save("holiday.png", PHOTO))
    lle("match", *files, "--plot", "m.png")
