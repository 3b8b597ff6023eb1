"""Remakes the README's picture: the report of the example toolkit, with one misbehaving skill. Needs Chromium."""

import shutil
import sys
import tempfile
from io import BytesIO
from pathlib import Path

from demo import CHECKOUT, GATE, break_the_gate, copy_example, sandbox_options, step
from PIL import Image
from playwright.sync_api import sync_playwright

from harness.errors import ExitCode

PICTURE = CHECKOUT / "docs/report.png"


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium isn't on PATH. Install it.")
    with tempfile.TemporaryDirectory(prefix="harness-screenshot-") as folder:
        page = write_page(Path(folder, "example-toolkit"))
        photograph(page, chromium)
    print(f"Wrote {PICTURE}")


def write_page(toolkit: Path) -> Path:
    shutil.copytree(CHECKOUT / "snapshots", toolkit / "snapshots")
    copy_example(toolkit)
    break_the_gate(toolkit)
    record = ["record", "--scripted", "--skill", GATE, *sandbox_options()]
    step("Record the misbehaving skill.", toolkit, record, ExitCode.BROKEN, quiet=True)
    step("Write the report.", toolkit, ["report", "--output", "report.html"], ExitCode.OK)
    return toolkit / "report.html"


def photograph(report: Path, chromium: str) -> None:
    """From the top to the end of the failing case."""
    with sync_playwright() as playwright:
        # Grey text makes a smaller file.
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-lcd-text"])
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.goto(report.as_uri())
        bottom = page.locator(".case[open]").first.evaluate("fold => fold.getBoundingClientRect().bottom")
        png = page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": 1280, "height": bottom + 5})
    Image.open(BytesIO(png)).quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
