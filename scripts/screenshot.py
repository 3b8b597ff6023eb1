"""Remakes the README's picture: the report's coverage view of one skill of the example toolkit. Needs Chromium."""

import shutil
import sys
import tempfile
from io import BytesIO
from pathlib import Path

from demo import CHECKOUT, GATE
from PIL import Image
from playwright.sync_api import sync_playwright

from harness.formats.html.page import write_report

PICTURE = CHECKOUT / "docs/report.png"
WIDTH, MARGIN = 1100, 12


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium isn't on PATH. Install it.")
    with tempfile.TemporaryDirectory(prefix="harness-screenshot-") as folder:
        report = Path(folder, "report.html")
        write_report(CHECKOUT, report, [GATE])
        photograph(report, chromium)
    print(f"Wrote {PICTURE}")


def photograph(report: Path, chromium: str) -> None:
    with sync_playwright() as playwright:
        # Grey text makes a smaller file.
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-lcd-text"])
        page = browser.new_page(viewport={"width": WIDTH, "height": 900})
        page.goto(report.as_uri())
        page.locator(".source > summary", has_text=f"{GATE}/SKILL.md").click()
        page.evaluate("scrollTo(0, 0)")
        box = page.locator("#instructions").evaluate("section => section.getBoundingClientRect().toJSON()")
        top, height = box["top"] - MARGIN, box["height"] + 2 * MARGIN
        png = page.screenshot(full_page=True, clip={"x": 0, "y": top, "width": WIDTH, "height": height})
    Image.open(BytesIO(png)).quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
