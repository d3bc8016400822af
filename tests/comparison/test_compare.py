import hashlib
import json
import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import fits_its_width, needs_browser, opened, seen
from helpers import load, names_in, save
from scipy import stats

from lle.comparison import figures
from lle.comparison.requests import Request, choose_requests
from lle.comparison.settings import DataSet, Settings
from lle.comparison.study import Study
from lle.comparison.summary import SECONDS, Cell, Column, Row, Table, paired_interval
from lle.methods.table import METHODS

COSTS = ["Parameters", "GMACs"]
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
    assert list(quality) == ["Method", "NIQE", "CEIQ", "LOE", "EN", "SD", "PSNR", "SSIM", "Seconds", "Note", *COSTS]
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
    assert rows.loc["HVI-CIDNet"].drop("Note").isna().all()
    assert "lle download hvi-cidnet" in rows["Note"]["HVI-CIDNet"] in result.err
    assert rows["Note"]["SCI"] == "retrained" and np.isnan(rows["LOE"]["Input"])
    best = f"{rows['PSNR'].max():.2f}"
    assert f"**{best}**" in Path("report/tables.md").read_text()
    assert rf"\textbf{{{best}}}" in Path("report/tables.tex").read_text()
    assert "HVI-CIDNet &" not in Path("report/tables.tex").read_text()
    assert names_in("report/figures") == [
        f"{n}.{s}" for n in ("grid_1", "matches_1", "quality_time") for s in ("pdf", "png")
    ]
    assert rows["Parameters"].dropna().to_dict() == {i.label: i.parameters for i in METHODS.values() if i.weights}
    assert rows["GMACs"]["Zero-DCE"] == pytest.approx(5.19, abs=0.02)  # as its authors' count, scaled to 256x256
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
    lle(
        *folders,
        "-m",
        "gamma,retinexformer",
        "-m",
        "sci=broken.safetensors",
        "-m",
        own,
        "--results",
        "p=partial",
        code=1,
    )
    rows = read("quality.csv").set_index("Method")
    assert list(rows.index[rows["PSNR"].notna()]) == ["Input", "Gamma", "mine"]
    assert "broken.safetensors" in rows["Note"]["SCI"] and "no partner" in rows["Note"]["p"]


def test_a_run_resumes_but_never_reuses_other_settings(lle, folders):
    steps = Study(
        [DataSet("a", Path("low"), Path("high"))], Path("report"), choose_requests(["gamma"]), Settings()
    ).run()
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
    mine = shutil.copy("report/figures/grid_1.pdf", "report/figures/grid_1_final.pdf")
    lle("compare", "low", "-o", "report", "-m", "gamma", "--metric", "sd,loe_100")
    assert Path(mine).exists() and not Path("report/figures/matches_1.pdf").exists()
    assert list(read("quality.csv")) == ["Method", "SD", "LOE 100x100", "Seconds", "Note", *COSTS]
    assert not Path("report/matching.csv").exists() and not Path("report/noise.csv").exists()
    lle(*folders, "-m", "gamma", "--table", "noise")
    assert not Path("report/quality.csv").exists() and read("noise.csv").notna().all(axis=None)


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


@pytest.mark.parametrize("count", [4, 12])
def test_a_lead_within_chance_is_marked_if_there_are_enough_pictures(lle, pairs, here, count):
    for number in range(count):
        label = load(pairs / f"high/{number}.png")[:40, :40]
        for row, error in {"high": 0, "lucky": 9 if number % 3 else 2, "steady": 6, "poor": 90}.items():
            save(f"{row}/{number}.png", label.clip(0, 255 - error) + np.uint8(error))
    rows = [part for row in ("lucky", "steady", "poor") for part in ("--results", f"{row}={row}")]
    lle("compare", "poor", "--label", "high", "-o", "report", "-m", "gamma", "--metric", "psnr", *rows)
    cells = dict(line.split(" | ")[:2] for line in Path("report/tables.md").read_text().splitlines() if " | " in line)
    assert cells["| lucky"].startswith("**") and cells["| steady"].startswith("<u>") and "†" not in cells["| poor"]
    assert cells["| steady"].endswith("†") == (count == 12)


def test_lists_of_files_and_the_row_that_is_ours(lle, folders):
    shutil.copy(METHODS["sci"].weights, "x,1.safetensors")
    shutil.copy(METHODS["zero-dce"].weights, "y.safetensors")
    lle(
        *folders,
        "-m",
        "A=x,1.safetensors,B=y.safetensors,fast",
        "-m",
        "C, D=y.safetensors",
        "--ours",
        "A",
        "--metric",
        "sd",
    )
    assert list(read("quality.csv")["Method"]) == ["Input", "lle (Fast)", "B", "C, D", "A (ours)"]
    assert "does not exist" in lle(*folders, "-m", "A=none,B=y.safetensors", code=1).err


@pytest.fixture
def two_sets(lle, pairs, folders):
    sets = [f"LOL & co={pairs / 'low'}", "few=low", "--label", f"LOL & co={pairs / 'high'}", "--label", "few=high"]
    lle("compare", *sets, "-o", "report", "-m", "gamma,sci,he", "--metric", "psnr,ssim", "--figure", "sub/plain")


def test_sets_stand_side_by_side_and_are_not_pooled(two_sets):
    table, pictures = read("quality.csv").set_index("Method"), read("per_image.csv").query("method == 'Gamma'")
    for name, own in pictures.groupby("set"):
        assert table[f"{name} PSNR"]["Gamma"] == pytest.approx(own["psnr"].mean())
    assert "PSNR" not in table and table["Parameters"]["SCI"] == 258
    assert "on LOL \\& co (12 pictures) and few (3 pictures)" in Path("report/tables.tex").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_the_latex_compiles_in_two_columns(two_sets, packages):
    figure = r"\begin{figure*}\includegraphics{report/sets/few/figures/grid_1}\end{figure*}" * ("graphicx" in packages)
    start = rf"\documentclass[twocolumn]{{article}}\usepackage{{{packages}}}\setlength{{\textwidth}}{{7.1in}}"
    Path("paper.tex").write_text(
        start + rf"\begin{{document}}See \ref{{tab:quality}}.\input{{report/tables}}{figure}\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-no-shell-escape", "-halt-on-error", "paper"],
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_figures_show_what_is_chosen_and_mark_retrained_weights(lle, refused, folders, monkeypatch):
    drawn = {}
    monkeypatch.setattr(figures, "save", lambda named, _: drawn.update(named))
    choices = ["--figure", "sub/plain.png@10,20,60,30", "--order", "label,sci,input", "--panel-psnr"]
    lle(*folders, "-m", "sci,he", *choices)
    decibels = read("per_image.csv").query("image == 'sub/plain.png'").set_index("method")["psnr"]
    grid = drawn["figures/grid_1"]
    captions = ["Label", "SCI*", f"{decibels['SCI']:.2f} dB", "Input", f"{decibels['Input']:.2f} dB"]
    assert [text.get_text() for text in grid.texts] == captions and "figures/grid_2" not in drawn
    panel, label = np.asarray(grid.axes[0].images[0].get_array()), load("high/sub/plain.png")
    assert panel[-len(panel) // 3 : -5, 5:-5].mean() == pytest.approx(label[29:50, 10:70].mean(), abs=5)
    assert "SCI*" in [text.get_text() for text in drawn["figures/matches_1"].texts]
    assert "does not lie within" in refused(*folders, "--figure", "sub/plain@200,0,60,30")
    assert "no row is called" in refused(*folders, "--order", "magic")


def test_no_label_is_lost_in_the_plot():
    columns = [Column("psnr", "PSNR", "", "", False), SECONDS]
    names = [f"方法 {number} with a name" for number in range(20)]
    rows = [Row(name, Request(name, name), [Cell(20 + n % 2), Cell(0.1 + n % 3)]) for n, name in enumerate(names)]
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of a letter that it draws as a box
        axes = figures.quality_against_time(Table("quality", ["a"], columns, rows)).axes[0]
    boxes = [text.get_window_extent() for text in axes.texts]
    assert all(box.count_overlaps(boxes) == 1 and axes.bbox.count_contains(box.corners()) == 4 for box in boxes)


def test_a_stopped_rerun_leaves_no_page_that_is_wrong(lle, folders):
    lle(*folders, "-m", "gamma", "--metric", "sd")
    Path("low", NAMES[0]).unlink()
    steps = Study([DataSet("a", Path("low"))], Path("report"), choose_requests(["gamma"]), Settings()).run()
    next(steps)
    assert "unfinished" in Path("report/index.html").read_text()


@needs_browser
def test_back_and_a_phone_s_width(lle, folders):
    from selenium.webdriver.support.select import Select

    lle(*folders, "-m", "gamma,he", "--figure", "sub/plain")
    with opened("report/index.html", 390) as browser:
        Select(browser.find_element("id", "method")).select_by_visible_text("Gamma")
        Select(browser.find_element("id", "left")).select_by_visible_text("Label")
        browser.find_element("css selector", "figure a").click()
        browser.back()
        seen(browser)
        menus = [Select(browser.find_element("id", side)).first_selected_option.text for side in ("method", "left")]
        shown = [
            image.get_attribute("src").split("/")[-2] for image in browser.find_elements("css selector", ".pair img")
        ]
        assert shown == [name.lower() for name in menus] == ["gamma", "label"]

        name, number = (browser.find_element("css selector", f"tbody {kind}") for kind in ("th", "td"))
        before = name.rect["x"], number.rect["x"]
        browser.execute_script("document.querySelector('.wide').scrollLeft = 150")
        assert (name.rect["x"], number.rect["x"] + 150) == pytest.approx(before) and fits_its_width(browser)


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
    lle(*folders, "-m", "he", "--metric", "sd,noise", "--results", "smooth=smooth")
    best = read("differences.csv").set_index("Metric")["Best"]
    assert (best["SD"], best["Local Variance Noise Estimation"]) == ("HE", "smooth")
