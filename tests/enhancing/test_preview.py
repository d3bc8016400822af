import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from browser import fits_its_width, needs_browser, opened, press, seen
from helpers import gap, load, names_in, save
from scenes import dark_photo
from skimage import data

RUN = ("enhance", "roll", "-o", "out", "-m", "fast", "--preview", "page.html")
ODD = "<b>夜 #1 50%?\"'.png"


@pytest.fixture
def roll(here):
    save("roll/a good one.jpg", data.astronaut())
    save("roll/dim.tif", dark_photo(2.5))
    save(Path("roll", ODD), cv2.resize(dark_photo(9, 2), (1500, 1000)))


def test_a_rerun_shows_the_whole_roll_and_tidies_up(lle, refused, roll):
    lle(*RUN)
    first = names_in(".page.html.files")
    lle(*RUN)
    assert names_in(".page.html.files") == first and len(re.findall("<li><button", Path("page.html").read_text())) == 3
    Path("roll/dim.tif").unlink()
    lle(*RUN)
    assert len(names_in(".page.html.files")) == len(first) - 3
    Path("page.html").write_text("<p>Mine")
    assert "no preview of lle's" in refused(*RUN)


def test_a_page_among_the_photos_is_not_taken_for_photos(lle, roll):
    for counts in ("2 brightened, 1 unchanged, 0 skipped", "0 brightened, 0 unchanged, 3 skipped"):
        assert counts in lle(*RUN[:-1], "roll/page.html").out


@needs_browser
@pytest.mark.parametrize("width", [1200, 390])
def test_with_the_keyboard_alone(lle, roll, width):
    from selenium.webdriver import Keys

    lle(*RUN)
    before, after = load(Path("roll", ODD)), load(Path("out", ODD))
    with opened("page.html", width) as browser:
        cards = browser.find_elements("css selector", "li")
        assert [card.text.splitlines()[0] for card in cards] == [ODD, "dim.tif", "a good one.jpg"]
        press(browser, Keys.TAB, Keys.ENTER, Keys.END)
        assert seen(browser).mean() == pytest.approx(before.mean(), abs=3) and fits_its_width(browser)
        press(browser, Keys.HOME)
        assert seen(browser).mean() == pytest.approx(after.mean(), abs=3)

        press(browser, "z")
        shot, stage = seen(browser), browser.find_element("css selector", ".stage")
        top, left = (round(stage.get_property(name)) for name in ("scrollTop", "scrollLeft"))
        wanted = after[top : top + shot.shape[0], left : left + shot.shape[1]]
        assert left > 100 and min(gap(shot[9:-9, 9:-9], np.roll(wanted, n, 0)[9:-9, 9:-9]) for n in (-1, 0, 1)) <= 1

        press(browser, "z", "n")
        assert browser.find_element("id", "name").text == "dim.tif"
        assert seen(browser).mean() == pytest.approx(load("out/dim.tif").mean(), abs=3)
        press(browser, Keys.ESCAPE)
        assert fits_its_width(browser) and not stage.is_displayed()
