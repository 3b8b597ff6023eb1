import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.formats.html.page import write_report

PATIENCE_MILLISECONDS = 60_000
expect.set_options(timeout=PATIENCE_MILLISECONDS)


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running, so it must end before other tests start theirs."""
    chromium = shutil.which("chromium") or pytest.skip("chromium isn't on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a toolkit's report offline. The test fails if the page asks for anything, or logs anything."""
    contexts, complaints = [], []

    def visit(root, fragment="", transcripts=None, **options):
        report = tmp_path / "report.html"
        write_report(root, report, None, transcripts)
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.on("request", lambda request: request.is_navigation_request() or complaints.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: complaints.append(str(what)))
        page.goto(report.as_uri() + fragment)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert complaints == []
