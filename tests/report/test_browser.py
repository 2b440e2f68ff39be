"""The report in Chromium, with no network. Set EIGENLENS_REQUIRE_BROWSER to fail without one."""

import os
import shutil
from importlib.util import find_spec

import numpy as np
import pytest
from support import dataset

import eigenlens as el

ROW = "<img src=x onerror=alert(1)>&amp;"
COLUMN = "</script><b>$x^2$"
LEVEL = "<a href='x'>$y$</a>"
TABLE = (
    dataset("decathlon")
    .rename(index={"SEBRLE": ROW})
    .rename(columns={"Discus": COLUMN, "X400m": "=1+1", "Javeline": "Javelin_" * 12})
    .replace("Decastar", LEVEL)
)
FIT = el.pca(TABLE, 4, supplementary=["Rank", "Points"])


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if chromium is None or find_spec("playwright") is None:
        stop = pytest.fail if os.environ.get("EIGENLENS_REQUIRE_BROWSER") else pytest.skip
        stop("needs chromium on the PATH, and Playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def address(browser, tmp_path_factory):
    path = tmp_path_factory.mktemp("browser") / "report.html"
    el.write_report(FIT, path, TABLE, command=f"eigenlens fit {COLUMN} {'x' * 200}")
    return path.as_uri()


@pytest.fixture
def page(browser, address):
    """The open report. Whatever a test does in it, nothing may be fetched, logged or thrown."""
    page, faults = browser.new_page(offline=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == address or faults.append(request.url))
    page.goto(address)
    page.wait_for_selector("#map .point")
    yield page
    page.close()
    assert not faults


def drawn(page, member):
    traces = "document.getElementById('map').data.filter((trace) => trace.x.length)"
    return page.evaluate(f"{traces}.flatMap((trace) => trace.{member})")


def test_the_pickers_change_the_map(page):
    assert page.locator("#map .legendtext").all_text_contents() == [LEVEL, "OlympicG"]
    page.select_option("#across", index=2)
    page.select_option("#up", index=3)
    page.select_option("#color", label=COLUMN)
    np.testing.assert_allclose(drawn(page, "x"), FIT.scores["PC3"], atol=1e-4)
    np.testing.assert_allclose(drawn(page, "y"), FIT.scores["PC4"], atol=1e-4)
    np.testing.assert_allclose(drawn(page, "marker.color"), TABLE[COLUMN])
    assert page.text_content("#map .xtitle") == "PC3 (15.2%)"
    assert page.text_content("#map .cbtitle") == COLUMN
    across, up = page.evaluate(
        "['xaxis', 'yaxis'].map((x) => Math.abs(document.getElementById('map')._fullLayout[x]._m))"
    )
    assert across == pytest.approx(up, rel=1e-3)


def test_markup_in_names_stays_text(page):
    page.locator("#map .point").first.hover(force=True)
    assert page.text_content("#map .hovertext") == f"{ROW}Competition: {LEVEL}"
    assert page.locator("main img, main b, main a[href=x]").count() == 0
    assert page.locator("#biplot text", has_text=COLUMN).count() == 1
    assert COLUMN in page.locator("tbody th").all_text_contents()


def test_the_loadings_copy_as_a_table_that_runs_no_formula(page):
    page.evaluate(
        "addEventListener('copy', (e) => (window.copied = e.clipboardData.getData('text')))"
    )
    page.click("#the-loadings-chapter button")
    lines = page.evaluate("window.copied").split("\n")
    assert lines[:2] == [
        "\tPC1\tPC2\tPC3\tPC4\th2\tu2\tcom",
        "X100m\t-0.819\t0.343\t\t\t0.809\t0.191\t1.4",
    ]
    assert any(line.startswith("'=1+1\t") for line in lines)


@pytest.mark.parametrize(("width", "media"), [(320, "screen"), (1280, "screen"), (680, "print")])
def test_nothing_spills_and_no_figure_is_cut(page, width, media):
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(media=media)
    page.reload()
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    cut = page.evaluate(
        """[...document.querySelectorAll('figure text')].filter((text) => {
            const [a, b] = [text, text.ownerSVGElement].map((each) => each.getBoundingClientRect());
            const over = [b.left - a.left, a.right - b.right, b.top - a.top, a.bottom - b.bottom];
            return Math.max(...over) > 2;
        }).map((text) => text.textContent)"""
    )
    assert not cut
    if media == "print":  # paper does not scroll
        spare = "[...document.querySelectorAll('.table')].map((x) => x.clientWidth - x.scrollWidth)"
        assert min(page.evaluate(spare)) >= 0


def test_with_long_names_tables_show_whole_and_labels_can_be_read(browser, tmp_path):
    table = dataset("decathlon").add_suffix(" as measured on the day")
    table.iloc[3, 6] *= 1000
    el.write_report(el.pca(table.drop(table.index[3]), 3), path := tmp_path / "long.html", table)
    page = browser.new_page(offline=True)
    page.goto(path.as_uri())
    spare = "[...document.querySelectorAll('.table')].map((x) => x.clientWidth - x.scrollWidth)"
    sizes = """[...document.querySelectorAll('#circle text')].map(
        (x) => parseFloat(x.style.fontSize) * x.ownerSVGElement.getScreenCTM().a)"""
    for width in (800, 1050, 1400):
        page.set_viewport_size({"width": width, "height": 700})
        assert min(page.evaluate(spare)) >= 0
        assert min(page.evaluate(sizes)) >= 7.5
    page.close()
