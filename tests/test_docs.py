"""The documented examples run, and those of earlier releases. Blocks marked `text` need hardware or data."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, load, save
from scenes import dark_photo
from skimage import data

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "weights/README.md"]
RELEASED = sorted(ROOT.glob("tests/released/examples/*.md"))


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] * ("lle export" in str(blocks(page))))
        for page in PAGES + RELEASED
        if blocks(page)
    ],
)
def test_examples(lle, here, page, pairs, tiny_vgg):
    part = (slice(100, 292), slice(200, 392))
    for name in ("dark/night.png", "input/night.png", "roll/night.png", "roll/street.png"):
        save(name, dark_photo()[part])
    for name in ("truth/night.png", "enhanced.png", "label.png"):
        save(name, data.coffee()[part])
    shutil.copytree(pairs, ".", dirs_exist_ok=True)
    quick = ["--steps", "2", "--crop", "32", "--batch-size", "2", "--features", tiny_vgg]
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        for words in (shlex.split(line, comments=True) for line in code.splitlines() if line.startswith("lle ")):
            lle(*words[1:], *quick * (words[1] == "train"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_demo(here):
    runpy.run_path(str(ROOT / "docs/demo.py"))["main"](Path("demo"))
    both = load("demo/before_after.jpg")
    assert both[:, 600:].mean() > 4 * both[:, :600].mean()
