import shutil

import pytest

from logs import frame
from spark_seqpat import mine

pytestmark = pytest.mark.system
HOSTILE = "</script><b>"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser):
    """Every test also fails on a console error, or on a request for anything but the file."""
    page, complaints = browser.new_page(), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on(
        "request",
        lambda request: request.url.endswith("report.html") or complaints.append(request.url),
    )

    def go(folder):
        page.goto((folder / "report.html").as_uri())
        return page

    yield go
    page.close()
    assert complaints == []


def listed(page):
    return [" ".join(text.split()) for text in page.locator("#list .steps").all_inner_texts()]


def test_search_and_sort(open_report, saved):
    page = open_report(saved)
    assert "→" in listed(page)[0]
    page.select_option("#sort", "length")
    assert listed(page)[0] == "foundation → walls → roof"
    page.select_option("#sort", "freq")
    shares = [float(text[:-1]) for text in page.locator("#list strong").all_inner_texts()]
    assert shares == sorted(shares, reverse=True)
    page.fill("#search", "ROOF found")
    assert listed(page) == ["foundation → walls → roof"]
    page.select_option("#kind", "single")
    assert (listed(page), page.inner_text("#count")) == ([], "No pattern matches.")


def test_the_diagram_by_keyboard_alone(open_report, saved):
    page = open_report(saved)
    for _ in range(10):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.id") == "find":
            break
    page.keyboard.type("walls")
    assert "foundation\n100.0% of buyers" in page.inner_text("#before")
    assert page.inner_text("#after").startswith("roof")
    assert page.locator("#ribbons path").count() == page.locator("#diagram button").count() >= 2
    for key in "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    assert page.inner_text("#chosen strong") == "foundation"


def test_nothing_overflows_at_phone_width(open_report, saved):
    page = open_report(saved)
    page.set_viewport_size({"width": 360, "height": 700})
    page.click("summary")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_huge_result_stays_small_and_names_stay_text(spark, open_report, tmp_path):
    chain = [[HOSTILE], *([f"product {n} {'long name ' * 20}"] for n in range(17))]
    df = frame(spark, [(chain,)] * 2, "s array<array<string>>")
    result = mine(df, sequence="s", min_count=2, patterns="all", min_confidence=0)
    result.save(tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 5_000_000
    assert HOSTILE not in result._repr_html_()

    page = open_report(tmp_path)
    assert "25,000 of the 262,143 patterns" in page.inner_text("#part")
    assert listed(page)[0].startswith(HOSTILE)
    assert page.inner_text("#chosen strong") == HOSTILE
    assert page.locator("b").count() == 0
