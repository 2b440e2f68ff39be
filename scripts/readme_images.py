"""Make the README's pictures, docs/images/biplot.png and report.png, from the decathlon.

Needs the `browser` extra, and chromium on the PATH.
"""

import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import eigenlens as el

ROOT = Path(__file__).parents[1]
DATA, IMAGES = ROOT / "examples" / "decathlon.csv", ROOT / "docs" / "images"


def screenshot(page_path, image_path):
    """The top of the report, down to its first notes."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1180, "height": 1200}, device_scale_factor=1.25)
        page.goto(page_path.as_uri())
        bottom = page.locator("#data-used-chapter").bounding_box()["y"]
        page.screenshot(path=image_path, clip={"x": 0, "y": 0, "width": 1180, "height": bottom})


def main():
    fit = el.pca(DATA, 4, supplementary=["Rank", "Points"])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        el.plot.save_figures(fit, folder)
        el.write_report(fit, folder / "report.html", DATA)
        screenshot(folder / "report.html", folder / "report.png")
        for file in ("biplot.png", "report.png"):
            image = Image.open(folder / file).convert("RGB")
            image.quantize(255, Image.Quantize.MAXCOVERAGE).save(IMAGES / file, optimize=True)


if __name__ == "__main__":
    main()
