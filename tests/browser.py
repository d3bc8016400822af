"""A real browser, on files alone."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import load

needs_browser = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs Chromium and its driver")
FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)


@contextmanager
def opened(page, width=1200, height=800):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    for flag in FLAGS.split() + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.get(Path(page).resolve().as_uri())
        yield browser


def press(browser, *keys):
    from selenium.webdriver import ActionChains

    ActionChains(browser).send_keys(*keys).perform()


def seen(browser):
    """The viewer's pixels, once its pictures have loaded."""
    from selenium.webdriver.support.wait import WebDriverWait

    WebDriverWait(browser, 10).until(lambda _: browser.find_elements("css selector", ".pair img"))
    browser.find_element("css selector", ".stage").screenshot("shot.png")
    return load("shot.png")[..., :3]


def fits_its_width(browser):
    parts = "[document.documentElement, ...document.querySelectorAll('dialog[open]')]"
    return browser.execute_script(f"return {parts}.every((part) => part.scrollWidth <= part.clientWidth)")
