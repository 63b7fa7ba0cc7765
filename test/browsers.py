"""A real browser, which reaches nothing but this machine."""

import os
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from vla_bringup.workspace.system_packages import find_browser

WINDOW = {"width": 900, "height": 500}


@contextmanager
def chromium():
    if not (program := find_browser(os.environ)):
        pytest.skip("no Chromium is installed")
    with sync_playwright() as playwright:
        flags = ["--enable-unsafe-swiftshader", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        opened = playwright.chromium.launch(executable_path=program, args=flags)
        yield opened
        opened.close()


@contextmanager
def checked_page(browser, timeout_ms, **options):
    """A page whose actions and expectations wait for `timeout_ms`, and whose scripts must raise no error."""
    expect.set_options(timeout=timeout_ms)
    with browser.new_page(**options) as page:
        problems = []
        page.on("pageerror", problems.append)
        page.set_default_timeout(timeout_ms)
        yield page
        assert not problems
