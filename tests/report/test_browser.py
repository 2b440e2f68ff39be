"""The report in Chromium, with no network. Set EIGENLENS_REQUIRE_BROWSER to fail without one."""

import os
import re
import shutil
from contextlib import contextmanager
from importlib.util import find_spec
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import command, dataset, latent

import eigenlens as el

ROW = "<img src=x onerror=alert(1)>&amp;"
COLUMN = "</script><b>$x^2$"
LEVEL = "<a href='x'>$y$</a>"
TABLE = (
    dataset("decathlon")
    .rename(index={"SEBRLE": ROW, "Pogorelov": "Pogorélov"})
    .rename(columns={"Discus": COLUMN, "X400m": "=1+1", "Javeline": "Javelin_" * 12})
    .replace("Decastar", LEVEL)
)
FIT = el.pca(TABLE, 4, supplementary=["Rank", "Points"], rotate="promax")
PHONE = {"is_mobile": True, "has_touch": True}
UPRIGHT, ON_ITS_SIDE = {"width": 390, "height": 844}, {"width": 844, "height": 390}

# The size on the screen, in pixels, of each text of the figures that are shown.
TYPE_SIZES = """[...document.querySelectorAll('figure text')]
    .filter((text) => text.checkVisibility())
    .map((it) => parseFloat(getComputedStyle(it).fontSize) * it.ownerSVGElement.getScreenCTM().a)"""
CUT_TEXTS = """[...document.querySelectorAll('figure text')].filter((text) => {
    const [a, b] = [text, text.ownerSVGElement].map((each) => each.getBoundingClientRect());
    return Math.max(b.left - a.left, a.right - b.right, b.top - a.top, a.bottom - b.bottom) > 2;
}).map((text) => text.textContent)"""
OVERFLOW = "(boxes) => Math.max(...boxes.map((box) => box.scrollWidth - box.clientWidth))"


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
def folder(browser, tmp_path_factory):
    return tmp_path_factory.mktemp("sender")


@pytest.fixture(scope="module")
def decathlon(folder):
    TABLE.to_csv(data := folder / "season 2004.csv")
    el.write_report(FIT, folder / "a.html", data, command=f"fit '{data}' '{COLUMN}' {'x' * 200}")
    return folder / "a.html"


@contextmanager
def opened(browser, path, **device):
    """Whatever is done in the page, nothing may be fetched, logged or thrown."""
    page, faults = browser.new_page(offline=True, **device), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda it: it.url.startswith((path.as_uri(), "blob:")) or faults.append(it))
    page.goto(path.as_uri())
    if device.get("java_script_enabled", True):
        page.wait_for_selector("#map .point")
    yield page
    page.close()
    assert not faults


@pytest.fixture(scope="module")
def desktop(browser, decathlon):
    with opened(browser, decathlon, permissions=["clipboard-read"]) as page:
        yield page


@pytest.fixture
def page(desktop):
    """One page serves all the tests, with its controls put back."""
    desktop.set_viewport_size({"width": 1280, "height": 900})
    desktop.emulate_media(media="screen")
    desktop.fill("#search", "")
    for picker, index in (("#color", 1), ("#across", 0), ("#up", 1)):
        desktop.select_option(picker, index=index)
    return desktop


def drawn(page, member):
    traces = "document.getElementById('map').data.filter((trace) => trace.marker?.size < 20)"
    return page.evaluate(f"{traces}.flatMap((trace) => trace.{member})")


def view(page):
    return np.array(page.evaluate("['x', 'y'].map((x) => map.layout[x + 'axis'].range)"))


def frame(page):
    """The middle of the map, once that is on the screen."""
    page.evaluate("map.scrollIntoView({block: 'center'})")
    box = page.locator("#map .nsewdrag").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag_to_zoom(page):
    x, y = frame(page)
    page.mouse.move(x - 60, y - 60)
    page.mouse.down()
    page.mouse.move(x + 60, y + 60, steps=3)
    page.mouse.up()
    page.wait_for_function("history.state.view")


def clipboard(page):
    return page.evaluate("""async () => {
        const [item] = await navigator.clipboard.read();
        const read = async (type) => (await item.getType(type)).text();
        return Promise.all(['text/plain', 'text/html'].map(read));
    }""")


def block(page, title):
    return page.locator(".copyable", has=page.get_by_role("heading", name=title, exact=True))


def saved(page, selector, format):
    with page.expect_download() as event:
        page.click(f"{selector} button[data-format={format}]")
    return event.value


def test_the_pickers_change_the_map(page):
    assert page.locator("#map .legendtext").all_text_contents()[-2:] == [LEVEL, "OlympicG"]
    page.select_option("#across", index=2)
    page.select_option("#up", index=3)
    page.select_option("#color", label=COLUMN)
    by_bin = TABLE[COLUMN].to_numpy()[np.argsort(FIT.scores["RC3"])]
    order = np.argsort(drawn(page, "x"))
    np.testing.assert_allclose(np.sort(drawn(page, "x")), np.sort(FIT.scores["RC3"]), atol=1e-4)
    np.testing.assert_allclose(np.sort(drawn(page, "y")), np.sort(FIT.scores["RC4"]), atol=1e-4)
    for value, text in zip(by_bin, np.array(drawn(page, "hovertext"))[order], strict=True):
        low, high = re.search(r": (?:([\d.]+) )?(?:to )?(?:under ([\d.]+))?", text).groups()
        assert float(low or "-inf") <= value < float(high or "inf")
    assert page.text_content("#map .xtitle").startswith("RC3 (")
    across, up = page.evaluate("['xaxis', 'yaxis'].map((x) => Math.abs(map._fullLayout[x]._m))")
    assert across == pytest.approx(up, rel=1e-3)


def test_markup_in_names_stays_text(page):
    frame(page)
    page.locator("#map .point").first.hover(force=True)
    assert page.text_content("#map .hovertext") == f"{ROW}Competition: {LEVEL}"
    page.fill("#search", "<img")
    assert page.text_content("#map .annotation-text") == ROW
    assert page.locator("main img, main a[href=x], th b").count() == 0
    assert page.locator("#biplot text:visible", has_text=COLUMN).count() == 1
    assert COLUMN in page.locator("tbody th").all_text_contents()


def test_a_row_is_found_by_name_and_marked(page):
    drag_to_zoom(page)
    page.fill("#search", "pogorel")
    assert page.text_content("#found").startswith("Pogorélov: RC1 ")
    assert page.text_content("#map .annotation-text") == "Pogorélov"
    ring = page.evaluate("[map.data.at(-1).x[0], map.data.at(-1).y[0]]")
    np.testing.assert_allclose(ring, FIT.scores.loc["Pogorélov"][:2], atol=1e-4)
    page.fill("#search", "BOURGUIGNON")  # outside the view, which gives way
    assert view(page)[0, 0] < FIT.scores.loc["BOURGUIGNON", "RC1"] < view(page)[0, 1]
    page.fill("#search", "ARD")
    assert page.text_content("#found") == "2 rows match."
    page.fill("#search", "nobody")
    assert page.text_content("#found") == "No row matches."


def test_each_figure_is_saved_as_svg_and_as_a_sharp_png(page):
    names = page.eval_on_selector_all("figure", "(all) => all.map((figure) => figure.id)")
    assert len(names) == 6
    for name in names:
        file = saved(page, f"#{name}", "svg")
        assert file.suggested_filename == f"season-2004-{name}.svg"
        assert len(ElementTree.parse(file.path()).findall(".//{*}text")) > 5
    for selector, name in (("#biplot", "biplot"), ("#explorer", "map-RC1-RC2")):
        file = saved(page, selector, "png")
        pixels = np.asarray(Image.open(file.path()).convert("L"))
        assert file.suggested_filename == f"season-2004-{name}.png"
        assert pixels.shape[1] == 2400 and pixels[0, 0] == 255 and (pixels < 128).mean() > 0.002
    texts = ElementTree.parse(saved(page, "#explorer", "svg").path()).findall(".//{*}text")
    assert "Competition" in [text.text for text in texts]  # the legend's title


def test_the_loadings_copy_as_a_journal_prints_them(page):
    title = "Loadings (pattern, after promax rotation)"
    block(page, title).get_by_role("button").click()
    text, html = clipboard(page)
    first, header, *lines, note = text.split("\n")
    assert (first, header) == (title, "Variable\tRC1\tRC2\tRC3\tRC4\th²\tu²\tcom")
    assert note.startswith("Principal components, promax rotation") and "are bold" in note
    cells = {line.split("\t")[0]: line.split("\t")[1:5] for line in lines}
    assert cells["X100m"] == [f"{x:z.2f}" for x in FIT.loadings.loc["X100m"]]
    assert "'=1+1" in cells  # which a spreadsheet would run
    salient = FIT.loadings.to_numpy()[np.abs(FIT.loadings) >= 0.3]
    assert sorted(re.findall("<b>(.*?)</b>", html)) == sorted(f"{x:.2f}" for x in salient)
    assert "border-top" in html and title in html and "class=" not in html


def test_every_table_can_be_copied(page):
    assert page.locator("table").count() == page.locator(".copyable:has(.copy) table").count() == 8
    block(page, "Correlations among the components").get_by_role("button").click()
    phi = FIT.component_correlations
    assert f"\nRC2\t{phi.iloc[1, 0]:.2f}\t1.00" in clipboard(page)[0]


def test_a_selection_with_blank_cells_copies_in_line_with_its_header(page):
    loadings = page.locator("#the-loadings-chapter .copyable").first
    loadings.get_by_label("Leave small values blank").check()
    loadings.locator("table").select_text()
    page.keyboard.press("ControlOrMeta+C")
    text, html = clipboard(page)
    loadings.get_by_label("Leave small values blank").uncheck()
    cells = {line.split("\t")[0]: line.split("\t")[1:5] for line in text.splitlines()}
    for name, row in FIT.loadings.iterrows():
        assert cells[name] == [f"{x:.2f}" if abs(x) >= 0.3 else "" for x in row]
    assert {row.count("<td") for row in html.split("<tr")[2:12]} == {7}


def test_a_new_colour_keeps_the_view_and_back_restores_everything(page):
    page.select_option("#across", index=2)
    whole = view(page)
    drag_to_zoom(page)
    zoomed = view(page)
    assert np.all(np.diff(zoomed) < np.diff(whole) / 2)
    page.select_option("#color", label="Points")
    np.testing.assert_allclose(view(page), zoomed)

    page.click("nav >> text=Methods")
    page.wait_for_function("location.hash && history.state")  # hashchange comes after the click
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("#map .point", state="attached")
    chosen = page.locator("#explorer option:checked").all_text_contents()
    assert chosen == [page.text_content(f"#map .{x}title") for x in "xy"] + ["Points"]
    assert chosen[0].startswith("RC3") and "Points" in page.text_content("#map .legend")
    np.testing.assert_allclose(view(page), zoomed)

    page.mouse.dblclick(*frame(page))
    page.wait_for_function("!history.state.view")
    assert np.all(np.diff(view(page)) > 2 * np.diff(zoomed))


@pytest.mark.parametrize("screen", [UPRIGHT, ON_ITS_SIDE], ids=["upright", "on its side"])
def test_on_a_phone_fingers_zoom_a_swipe_scrolls_and_figures_can_be_read(
    browser, decathlon, screen
):
    with opened(browser, decathlon, viewport=screen, **PHONE) as page:
        assert min(page.evaluate(TYPE_SIZES)) >= 9 and not page.evaluate(CUT_TEXTS)
        assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]
        assert page.eval_on_selector_all("#biplot .drawing, #scree .drawing", OVERFLOW) == 0
        assert "two fingers" in page.inner_text("#explorer")
        assert "Drag to zoom" not in page.inner_text("#explorer")
        device, (x, y), whole = page.context.new_cdp_session(page), frame(page), view(page)

        def touch(*moments):
            kinds = ["touchStart", *["touchMove"] * (len(moments) - 1), "touchEnd"]
            for kind, fingers in zip(kinds, [*moments, []], strict=True):
                points = [{"x": x + right, "y": y + down} for right, down in fingers]
                device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

        touch(*([(-apart, 0), (apart, 0)] for apart in (25, 50, 75)))
        width = "map.layout.xaxis.range[1] - map.layout.xaxis.range[0]"
        page.wait_for_function(f"{width} < {0.34 * np.ptp(whole[0])}")
        np.testing.assert_allclose(np.diff(view(page)), np.diff(whole) / 3, rtol=0.02)
        page.tap("#zoom-reset")
        page.tap("#zoom-in")
        np.testing.assert_allclose(np.diff(view(page)), np.diff(whole) / 1.6, rtol=0.02)

        mark = page.locator("#map .point").first
        page.tap("#zoom-reset")
        frame(page)
        mark.tap(force=True)
        assert page.text_content("#map .hovertext").startswith(ROW)

        (x, y), before = frame(page), page.evaluate("scrollY")
        touch(*([(0, -step)] for step in (0, 30, 60, 90)))
        page.wait_for_function(f"scrollY > {before + 40}")
        np.testing.assert_allclose(view(page), whole)

        page.select_option("#color", label="Points")  # whose legend takes several lines
        box = page.locator("#map .nsewdrag").bounding_box()
        assert min(box["width"], box["height"]) > 250


def test_without_scripts_there_is_a_static_map_and_no_dead_control(browser, decathlon):
    with opened(browser, decathlon, java_script_enabled=False) as page:
        assert page.locator("select:visible, button:visible, #map:visible").count() == 0
        assert page.locator("#biplot text:visible", has_text="Karpov").count() >= 1
        assert page.locator("#maps-chapter svg:visible").count() == 1


@pytest.mark.parametrize(("width", "media"), [(320, "screen"), (1050, "screen"), (673, "print")])
def test_nothing_spills_and_no_figure_is_cut(page, width, media):
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(media=media)
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not page.evaluate(CUT_TEXTS)
    if width > 640:  # paper does not scroll, and a desktop has room
        assert page.eval_on_selector_all(".table, .drawing", OVERFLOW) == 0


def test_a_colleague_meets_no_path_no_code_and_no_unexplained_term(page, folder):
    text = page.text_content("main") + page.inner_text("header")
    assert page.title() == "Principal component analysis of season 2004.csv"
    assert str(folder) not in page.content()
    assert "RC stands for rotated component" in text and "Highest row: " in text
    assert not re.search(r"eta2|Rows run from|write_report|\bfit\.\w|\w\(fit|=True| --\w", text)


def test_many_variables_print_legibly_and_any_of_many_rows_is_found(browser, folder):
    names = [f"S{i:04}" for i in range(6000)]
    table = pd.DataFrame(latent(6000, 64), names).add_prefix("A rather long name of item ")
    fit = el.pca(table, 10)
    el.write_report(fit, folder / "wide.html", table)
    with opened(browser, folder / "wide.html", viewport={"width": 673, "height": 1000}) as page:
        marked = {text.split(">")[1][:5] for text in drawn(page, "hovertext")}
        ordinary = next(name for name in names if name not in marked)
        page.fill("#search", ordinary)
        np.testing.assert_allclose(
            page.evaluate("map.data.at(-1).x"), [fit.scores.loc[ordinary, "PC1"]], atol=1e-4
        )
        page.emulate_media(media="print")  # 673 pixels is A4 within its margins
        assert min(page.evaluate(TYPE_SIZES)) * 0.75 >= 6  # points
        assert page.eval_on_selector_all(".table, .drawing", OVERFLOW) == 0


def test_new_rows_open_with_their_chart_and_all_that_are_flagged_are_in_reach(browser, folder):
    rows = pd.DataFrame(latent(800, 8, rank=2)).add_prefix("sensor ")
    rows.insert(0, "time", pd.date_range("2030-01-01", periods=800, freq="min"))
    rows.insert(1, "crew", ["early", "late"] * 400)
    rows.loc[738:, "sensor 3"] += 9
    rows[:500].to_csv(folder / "normal.csv", index=False)
    rows[500:].to_csv(folder / "today.csv", index=False)
    fit = el.pca(folder / "normal.csv", 2)
    fit.save(folder / "model")
    assert not command(
        "apply", *(folder / x for x in ("model", "today.csv")), "--report", folder / "b.html"
    ).code
    flagged = rows[500:]["time"][fit.outliers(folder / "today.csv")["flagged"].to_numpy()]
    assert len(flagged) >= 62

    with opened(browser, folder / "b.html") as page:
        first = page.locator("section").first
        assert "shift began at 2030-01-01 12:18" in first.inner_text()
        assert "'sensor 3' rose" in first.inner_text() and first.locator("#control").is_visible()
        page.click(f"summary >> text=All {len(flagged)} flagged rows")
        listed = page.locator("#unusual-rows-chapter details tbody th").all_inner_texts()
        assert sorted(listed) == list(flagged.astype(str))

        caption = " ".join(page.locator("#scores text:visible").all_text_contents())
        assert "the model's 99% limit" in caption and "Each ellipse" not in caption
        x, y = page.evaluate(
            "map.data.filter((it) => it.mode == 'lines').map((it) => [it.x, it.y])"
        )[0]
        squares = np.square(np.c_[x, y]) @ (1 / fit.eigenvalues)
        np.testing.assert_allclose(squares, -2 * np.log(0.01), rtol=0.02)
        assert page.locator("#the-model-chapter figure").get_attribute("id") == "circle"
        assert "bootstrap" not in page.inner_text("main")
