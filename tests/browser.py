"""Chromium, for the tests of pages. It reaches no host but this one."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

needs_chromium = pytest.mark.skipif(
    not (shutil.which("chromium") or os.environ.get("CI")), reason="needs Chromium"
)


@contextmanager
def browser_page(width, is_mobile=False):
    flags = [
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        context = browser.new_context(viewport={"width": width, "height": 900}, is_mobile=is_mobile)
        context.set_default_timeout(120_000)
        yield context.new_page()
