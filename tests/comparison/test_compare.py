import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import needs_browser, opened, seen
from helpers import load, names_in, save
from scipy import stats

from lle.comparison.requests import choose_requests
from lle.comparison.runner import Comparison
from lle.comparison.summary import paired_interval
from lle.methods.table import METHODS

NAMES = ["=cmd().png", "<script>alert('a&b')#%.png", "sub/plain.png"]


@pytest.fixture
def folders(pairs, here):
    for index, name in enumerate(NAMES):
        for side in ("low", "high"):
            save(Path(side, name), load(pairs / side / f"{index}.png"))
    return ["compare", "low", "--label", "high", "-o", "report"]


def read(name):
    return pd.read_csv(Path("report", name))


def test_every_method_in_the_paper_s_order(lle, pairs, here):
    result = lle("compare", pairs / "low/0.png", "--label", pairs / "high/0.png", "-o", "report")
    quality, matching, noise = map(read, ("quality.csv", "matching.csv", "noise.csv"))
    assert list(quality) == ["Method", "NIQE", "CEIQ", "LOE", "EN", "SD", "PSNR", "SSIM", "Seconds", "Note"]
    papers = "Input EnlightenGAN GLADNet KinD LIME MBLLEN SCI MF SIRE RetinexNet Zero-DCE"
    assert " ".join(quality["Method"][:11]) == papers
    assert list(quality["Method"][-4:]) == [f"Ours ({n})" for n in ("Supervised", "Unsupervised", "Compact", "Fast")]
    assert list(matching) == ["Match Mode", "Feature Points", "Match Points", "Match Rate", "Inliers"]
    assert list(matching["Match Mode"][:2]) == ["Input/Label", "Label/Label"] and matching["Match Rate"][1] == 1
    assert list(noise) == ["Image", "Local Variance Noise Estimation"] and list(noise["Image"][:2]) == [
        "Input",
        "Label",
    ]
    rows = quality.set_index("Method")
    assert rows.loc["KinD"][:-1].isna().all() and "no bundled weights" in rows["Note"]["KinD"] in result.err
    assert rows["Note"]["SCI"] == "retrained" and np.isnan(rows["LOE"]["Input"])
    best = f"{rows['PSNR'].max():.2f}"
    assert f"**{best}**" in Path("report/tables.md").read_text()
    assert rf"\textbf{{{best}}}" in Path("report/tables.tex").read_text()
    assert names_in("report/figures") == ["grid_1.jpg", "matches_1.jpg", "quality_time.png"]
    recorded = json.loads(Path("report/report.json").read_text())["rows"]["SCI"]["weights_sha256"]
    assert recorded == hashlib.sha256(METHODS["sci"].weights.read_bytes()).hexdigest()


def test_scoring_the_saved_pictures_gives_the_same_numbers(lle, folders):
    lle(*folders, "-m", "fast,he", "--resize", "200x100")
    pictures = Path("report/pictures")
    lle(
        "metrics",
        pictures / "fast",
        "--ref",
        pictures / "input",
        "--label",
        pictures / "label",
        "--csv",
        "report/a.csv",
    )
    lle("match", pictures / "fast", pictures / "label", "--csv", "report/b.csv")
    again = read("a.csv").merge(read("b.csv"))
    first = read("per_image.csv").query("method == 'Ours (Fast)'")[list(again)].reset_index(drop=True)
    pd.testing.assert_frame_equal(first, again, check_exact=True)
    assert read("quality.csv")["PSNR"].iloc[-1] == pytest.approx(again["psnr"].mean())
    assert load(pictures / "fast" / NAMES[0]).shape == (100, 200, 3)


def test_user_text_stays_text(lle, folders):
    shutil.copytree("high", "theirs")
    lle(*folders, "-m", "gamma", "--results", r"@<b>\input{x}_|=theirs")
    assert "'=cmd().png" in set(read("per_image.csv")["image"])
    assert read("quality.csv")["Method"].iloc[-1] == r"'@<b>\input{x}_|"
    page, tex, markdown = (Path("report", name).read_text() for name in ("index.html", "tables.tex", "tables.md"))
    assert page.count("<script>") == 1 and "@<b>" not in page and "http" not in page
    assert r"\input" not in tex and r"\textbackslash{}input\{x\}\_" in tex
    assert r"@&lt;b&gt;\\input{x}\_\|" in markdown


def test_a_failure_is_listed_and_the_others_go_on(lle, folders):
    Path("broken.safetensors").write_bytes(b"x")
    save(Path("partial", NAMES[0]), load(Path("high", NAMES[0])))
    own = f"mine={METHODS['sci'].weights}"
    lle(*folders, "-m", "gamma,kind", "-m", "sci=broken.safetensors", "-m", own, "--results", "p=partial", code=1)
    rows = read("quality.csv").set_index("Method")
    assert list(rows.index[rows["PSNR"].notna()]) == ["Input", "Gamma", "mine"]
    assert "broken.safetensors" in rows["Note"]["SCI"] and "no partner" in rows["Note"]["p"]


def test_a_run_resumes_but_never_reuses_other_settings(lle, folders):
    steps = Comparison(Path("low"), Path("high"), Path("report"), choose_requests(["gamma"], [], [])).run()
    for _ in range(7):
        next(steps)
    assert "with 7 earlier results" in lle(*folders, "-m", "gamma").out
    save(Path("high", NAMES[0]), load(Path("high", NAMES[0])) // 2)
    Path("report/pictures/gamma", NAMES[1]).unlink()
    assert "with 5 earlier results" in lle(*folders, "-m", "gamma").out
    Path("low", NAMES[2]).unlink()
    assert "earlier" not in lle(*folders, "-m", "gamma", "--resize", "96x64").out
    assert names_in("report/pictures/gamma") == sorted(NAMES[:2])
    for file, reused in (("sci", 4), ("zero-dce", 4), ("zero-dce", 6)):
        shutil.copy(METHODS[file].weights, "mine")
        assert f"with {reused} earlier" in lle(*folders, "-m", "mine=mine", "--resize", "96x64").out


def test_without_labels_and_with_chosen_metrics(lle, folders):
    lle(*folders, "-m", "gamma")
    lle("compare", "low", "-o", "report", "-m", "gamma", "--metric", "sd,loe_100")
    assert list(read("quality.csv")) == ["Method", "SD", "LOE 100x100", "Seconds", "Note"]
    assert not Path("report/matching.csv").exists() and read("noise.csv").notna().all(axis=None)


def test_bad_requests(refused, folders):
    assert "other files" in refused("compare", "low", "-o", "high")
    assert "WIDTHxHEIGHT" in refused(*folders, "--resize", "big")
    assert "NAME=DIR" in refused(*folders, "--results", "high")
    assert "two rows" in refused(*folders, "--results", "LIME=high")
    save("low/sub/plain.jpg", load("low/sub/plain.png"))
    assert "plain.jpg" in refused(*folders)


def test_the_interval_is_the_paired_t_interval():
    first, second = np.random.default_rng(0).normal(20, 3, (2, 15))
    expected = stats.ttest_rel(first, second).confidence_interval()
    assert paired_interval([*first, np.nan], [*second, 1])[1:] == pytest.approx((*expected, 15))


def test_a_lead_within_chance_is_marked(lle, folders):
    for row, errors in {"lucky": (2, 9, 9), "steady": (6, 6, 6), "poor": (60, 90, 90)}.items():
        for name, error in zip(NAMES, errors):
            save(Path(row, name), load(Path("high", name)).clip(0, 255 - error) + np.uint8(error))
    rows = [part for row in ("lucky", "steady", "poor") for part in ("--results", f"{row}={row}")]
    lle(*folders, "-m", "gamma", "--metric", "psnr", *rows)
    cells = dict(
        line.split(" | ")[:2]
        for line in Path("report/tables.md").read_text().split("##")[1].splitlines()
        if " | " in line
    )
    assert cells["| lucky"].startswith("**") and cells["| steady"].endswith("†") and "†" not in cells["| poor"]


@needs_browser
def test_the_slider_in_a_browser(lle, folders):
    from selenium.webdriver import ActionChains
    from selenium.webdriver.support.select import Select

    lle(*folders, "-m", "gamma,he")
    with opened("report/index.html") as browser:
        Select(browser.find_element("id", "method")).select_by_visible_text("Gamma")
        stage = browser.find_element("css selector", ".stage")
        for name in NAMES:
            Select(browser.find_element("id", "picture")).select_by_visible_text(name)
            before, after = load(Path("low", name)), load(Path("report/pictures/gamma", name))
            for offset in (-60, 60):
                seen(browser)
                ActionChains(browser).move_to_element_with_offset(stage, offset, 0).click().perform()
                shot, split = seen(browser), 104 + offset
                assert abs(shot[5:-5, 5 : split - 12].mean() - before[5:-5, 5 : split - 12].mean()) < 3
                assert abs(shot[5:-5, split + 12 : -5].mean() - after[5:-5, split + 12 : -5].mean()) < 3


def test_a_mean_over_fewer_pictures_cannot_win(lle, folders):
    shutil.copytree("high", "gaps")
    save(Path("gaps", NAMES[0]), load(Path("high", NAMES[0])) * 0)
    result = lle(*folders, "-m", "gamma", "--results", "gaps=gaps", "--metric", "psnr_matched_brightness")
    assert "inf (2/3)" in result.out and "| Gamma | **" in Path("report/tables.md").read_text()


def test_the_lowest_noise_is_the_best(lle, folders):
    for name in NAMES:
        save(Path("smooth", name), load(Path("high", name)) // 8)
    lle(*folders, "-m", "he", "--metric", "sd", "--results", "smooth=smooth")
    best = read("differences.csv").set_index("Metric")["Best"]
    assert (best["SD"], best["Local Variance Noise Estimation"]) == ("HE", "smooth")
