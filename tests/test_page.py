"""The report in a real browser: layout, print, narrow screens, links and the explorer."""

import shutil
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np
import pytest
from generated import scores_frame

from fsl_duck import Warehouse

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH"),
]
playwright = pytest.importorskip("playwright.sync_api")

NAMES = [f"a_rather_long_name_of_measurement_{letter}" for letter in "abcdefgh"]
NAMES[:3] = ["</script><img src=x>", "a.b[0]", 'it\'s "x"']
DATASET = "<img src=x> 100%"
A4_PRINTABLE = {"width": 680, "height": 1000}


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def visit(browser):
    """Open a file and wait for its charts. Any message or request of the page is a fault."""

    def open_page(path, width=1100, fragment=""):
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        page.faults = []
        page.on("console", lambda message: page.faults.append(message.text))
        page.on("pageerror", page.faults.append)
        page.on("request", lambda r: r.url.startswith("http") and page.faults.append(r.url))
        page.goto(Path(path).resolve().as_uri() + fragment)
        wait_for_charts(page)
        assert page.faults == []
        return page

    return open_page


def wait_for_charts(page):
    page.wait_for_selector("body[data-drawn]", timeout=240_000)


def scores(n_features, seed):
    """Return negative scores with many ties, and few optima so that networks are quick to draw."""
    sizes = np.bitwise_count(np.arange(1, 2**n_features))
    return (sizes + np.random.default_rng(seed).integers(0, 4, sizes.size)) / 20 - 0.9


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    warehouse = Warehouse(folder / "page.duckdb")
    for seed, model in enumerate(["knn", "lr-scaled-roc_auc"]):
        warehouse.import_scores(scores_frame(scores(8, seed)), DATASET, model, NAMES)
    warehouse.analyze()
    warehouse.search()
    return warehouse.report(folder / "report.html")


@pytest.fixture(scope="module")
def desktop(visit, report):
    return visit(report, fragment=quote(f"#dataset-{DATASET}/features", "#/"))


@pytest.fixture(scope="module")
def phone(visit, report):
    return visit(report, 400)


def top_of(element):
    return element.evaluate("element => element.getBoundingClientRect().top")


def hover_on_the_full_subset(page):
    marks = page.locator(".best-by-size .mark-symbol.role-mark path")
    marks.last.hover(force=True)
    return page.locator("#vg-tooltip-element.visible")


def remaining(figure):
    """Return the explorer's rows, which its table and its dots must show alike."""
    figure.page.evaluate("() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    rows = figure.locator(".live tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )
    assert figure.locator(".mark-symbol.role-mark path").count() == sum(int(r[2]) for r in rows)
    return [(score, features) for score, _, _, features in rows]


def naive_best(fitness, names, required=0, excluded=0, cap=99):
    masks = np.arange(1, len(fitness) + 1)
    masks = masks[
        (masks & required == required) & (masks & excluded == 0) & (np.bitwise_count(masks) <= cap)
    ]
    best = sorted(masks.tolist(), key=lambda m: (-fitness[m - 1], m.bit_count(), m))[:10]
    return [
        (f"{fitness[m - 1]:.4f}", ", ".join(n for bit, n in enumerate(names) if m >> bit & 1))
        for m in best
    ]


def test_a_link_and_a_reload_land_where_they_should(desktop):
    assert abs(top_of(desktop.get_by_role("heading", name="Features"))) < 2
    table = desktop.locator(".table").last
    table.evaluate("table => scrollBy(0, table.getBoundingClientRect().top + 20)")
    desktop.wait_for_function("() => Math.abs(history.state?.top + 20) < 2")
    desktop.reload()
    wait_for_charts(desktop)
    assert abs(top_of(table) + 20) < 2
    desktop.get_by_role("link", name="Best subsets").click()
    assert abs(top_of(desktop.get_by_role("heading", name="Best subsets"))) < 2


def test_every_chart_is_drawn_and_names_stay_text(desktop):
    assert desktop.locator(".chart > .marks").count() == desktop.locator("figure").count() > 10
    assert desktop.locator("img").count() == 0
    assert desktop.locator(".chart").evaluate_all(
        "charts => charts.every(chart => chart.scrollWidth <= chart.clientWidth)"
    )


def test_a_tooltip_shows_every_name_and_rounded_numbers(desktop):
    tooltip = hover_on_the_full_subset(desktop)
    assert ", ".join(NAMES) in tooltip.inner_text() and "best_fitness" not in tooltip.inner_text()
    assert tooltip.locator("td").evaluate_all(
        "cells => cells.every(cell => cell.scrollHeight <= cell.clientHeight)"
    )


def test_the_keyboard_opens_the_table_of_subsets(desktop):
    figure = desktop.locator(".best-by-size")
    figure.get_by_role("button").last.focus()
    desktop.keyboard.press("Tab")
    desktop.keyboard.press("Enter")
    assert figure.get_by_role("cell", name=", ".join(NAMES)).count() == 2


def test_the_keyboard_saves_a_chart_as_png_and_svg(desktop):
    saved = []
    for button in desktop.locator(".shapley .save button").all():
        with desktop.expect_download() as download:
            button.press("Enter")
        saved.append(download.value)
    assert [each.suggested_filename for each in saved] == ["shapley.png", "shapley.svg"]
    assert saved[0].path().read_bytes().startswith(b"\x89PNG")
    assert set(NAMES) <= set(ElementTree.parse(saved[1].path()).getroot().itertext())


def test_the_dark_theme_covers_the_charts_but_not_the_print(desktop):
    def lightness(selector, style):
        color = desktop.locator(selector).first.evaluate(f"e => getComputedStyle(e).{style}")
        return np.mean([int(part) for part in color[4:-1].split(",")])

    desktop.emulate_media(color_scheme="dark")
    assert lightness("body", "backgroundColor") < 50
    assert lightness(".role-axis-label text", "fill") > 200
    desktop.emulate_media(media="print")
    assert lightness(".role-axis-label text", "fill") < 60
    desktop.emulate_media(media="screen", color_scheme="light")


def test_on_a4_no_column_is_lost_and_no_number_breaks(desktop):
    screen = desktop.viewport_size
    desktop.set_viewport_size(A4_PRINTABLE)
    desktop.emulate_media(media="print")
    rights = desktop.locator("main table, .chart > .marks").evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().right)"
    )
    lines = desktop.locator(".table td.number").evaluate_all(
        """cells => cells.map(cell => {
            const range = document.createRange();
            range.selectNodeContents(cell);
            return range.getClientRects().length;
        })"""
    )
    desktop.emulate_media(media="screen")
    desktop.set_viewport_size(screen)
    assert max(rights) <= A4_PRINTABLE["width"] and set(lines) == {1}


def test_on_a_phone_text_stays_legible_and_the_page_does_not_scroll_sideways(phone):
    heights = phone.locator(".chart text").evaluate_all(
        """all => all.map(text => {
            const { a, b } = text.getScreenCTM();
            return parseFloat(text.getAttribute("font-size")) * Math.hypot(a, b);
        })"""
    )
    assert min(heights) >= 9
    assert phone.evaluate("() => document.documentElement.scrollWidth") <= 400
    assert phone.locator(".lon .chart").evaluate("c => c.scrollWidth <= c.clientWidth")


def test_on_a_phone_a_tooltip_stays_on_the_screen(phone):
    box = hover_on_the_full_subset(phone).bounding_box()
    assert 0 <= box["x"] <= 400 - box["width"] and 0 <= box["y"] <= 800 - box["height"]


def test_the_explorer_equals_a_naive_filter(desktop):
    figure = desktop.locator(".explorer")
    model, *uses = figure.locator("select").all()
    assert remaining(figure) == naive_best(scores(8, 0), NAMES)
    rng = np.random.default_rng(0)
    for seed in (1, 0):
        choices, cap = rng.choice(3, 8, p=[0.6, 0.2, 0.2]), int(rng.integers(3, 8))
        model.select_option(index=seed)
        figure.get_by_role("slider").fill(str(cap))
        for use, choice in zip(uses, choices.tolist(), strict=True):
            use.select_option(index=choice)
        required, excluded = (int((choices == c) @ (1 << np.arange(8))) for c in (1, 2))
        assert remaining(figure) == naive_best(scores(8, seed), NAMES, required, excluded, cap)
    assert desktop.faults == []


def test_the_explorer_works_by_keyboard_and_says_when_nothing_remains(phone):
    figure = phone.locator(".explorer")
    nothing = figure.locator("text", has_text="No subset remains")
    figure.get_by_role("slider").press("Home")
    for key in ("Tab", "ArrowDown"):
        phone.keyboard.press(key)
    assert remaining(figure) == naive_best(scores(8, 0), NAMES, required=1, cap=1)
    assert nothing.get_attribute("opacity") == "0"
    for key in ("Tab", "ArrowDown"):
        phone.keyboard.press(key)
    assert remaining(figure) == [] and nothing.get_attribute("opacity") == "1"


@pytest.mark.parametrize("n_features", [16, 17])
def test_the_explorer_is_exact_or_says_what_it_covers(warehouse, visit, n_features):
    names = [f"f{bit}" for bit in range(n_features)]
    masks = np.arange(1, 2**n_features)
    fitness = sum((masks >> bit & 1) * 1.1**bit for bit in range(n_features)) / 50
    warehouse.import_scores(scores_frame(fitness), "d", "m", names)
    warehouse.analyze()
    warehouse.chart("explorer", out="explorer.html")
    figure = visit("explorer.html").locator("figure")
    figure.get_by_role("slider").fill("8")
    assert remaining(figure) == naive_best(fitness, names, cap=8)
    excluded = range(n_features - 3, n_features)
    for bit in excluded:
        figure.get_by_role("combobox", name=names[bit]).select_option("exclude")
    expected = naive_best(fitness, names, 0, sum(1 << bit for bit in excluded), 8)
    caption = figure.locator("figcaption").inner_text()
    if n_features == 16:
        assert "all 65,535 subsets" in caption and remaining(figure) == expected
    else:
        assert "best 235 of each size" in caption and "of 131,071 subsets" in caption
        assert remaining(figure) != expected
        assert all("may be beaten" in features for _, features in remaining(figure))
