"""A real browser for tests. Import both fixtures into a test module:

from tests.browser import browser, open_page  # noqa: F401
"""

import os
import shutil

import pytest

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


def _unavailable(reason):
    (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(reason)


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium. It lasts one module, as Playwright's event loop would upset others."""
    chosen = os.environ.get("STEPFINDER_TEST_BROWSER")
    executable = next(filter(None, map(shutil.which, [chosen] if chosen else _NAMES)), None)
    if executable is None:
        _unavailable("install Chromium, or set STEPFINDER_TEST_BROWSER to its path")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        _unavailable("install the dev extra, which has playwright")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=executable, args=_FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def open_page(browser):
    """`open_page(path, before=None, **context_options)` opens an HTML file in a fresh profile.

    `before` is a script to run first. The test fails if a page logs an error or asks the
    network for anything.
    """
    contexts, problems = [], []

    def on_request(request):
        if not (request.is_navigation_request() and request.url.startswith("file:")):
            problems.append(f"requested {request.url}")

    def on_console(message):
        if message.type == "error":
            problems.append(message.text)

    def open_file(path, before=None, **options):
        context = browser.new_context(offline=True, **options)
        contexts.append(context)
        context.on("request", on_request)
        context.on("console", on_console)
        context.on("weberror", lambda error: problems.append(str(error.error)))
        if before:
            context.add_init_script(before)
        page = context.new_page()
        page.goto(path.resolve().as_uri())
        return page

    yield open_file
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def firefox(tmp_path):
    """Headless Firefox under Selenium. Downloads go to `tmp_path`."""
    binary = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = shutil.which(os.environ.get("STEPFINDER_TEST_GECKODRIVER", "geckodriver"))
    if not binary or not driver:
        pytest.skip(
            "install Firefox, and put geckodriver on PATH or in STEPFINDER_TEST_GECKODRIVER"
        )
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = os.path.realpath(binary)
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    # With the driver's path given, Selenium downloads nothing and reports no statistics.
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as launched:
        yield launched


def save_labels(page, path):
    """Press the key that saves the labels file, and put the download at `path`."""
    with page.expect_download() as download:
        page.keyboard.press("w")
    download.value.save_as(path)
    return path
