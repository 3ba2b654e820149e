import csv
from dataclasses import replace

import pytest

import in_memory
from logs import ROOT, read_folder
from report_pages import listed
from spark_seqpat.report import page as pages
from strategies import shoppers

pytestmark = pytest.mark.system
HOSTILE = "</script><b>"


def test_it_opens_on_findings_then_steps_then_patterns(open_report, shop):
    page = open_report(shop)
    assert [s.get_attribute("id") for s in page.locator("section").all()][:2] == [
        "findings",
        "steps",
    ]
    first, second = listed(page, "findings")
    assert (first, "goes with" in second) == ("cot leads to pram", True)
    leading, together = page.locator("#findings-list .figures").all_inner_texts()
    assert "Of 50 who started both on different visits, 50 had this order" in leading
    assert together.endswith("no order shown.")
    most = max(link["freq"] for link in shop.links.to_pylist() if not link["repurchase"])
    assert f"{most} customers" in page.locator("#steps-list li").first.inner_text()


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ('"red bag"', ["red bag → Crème brûlée"]),
        ("ag", []),
        ("mug | creme", ["red bag → Crème brûlée", "red mug → blue bag → =cake"]),
        ("MUG red", ["red mug → blue bag → =cake"]),
        ("mug blue", []),
        ("creme brulee", ["red bag → Crème brûlée"]),
        ('"50\'s "retro" tin"', ["red bag large → 50’s “retro” tin → red bag large"]),
        ("mug -> cake", ["red mug → blue bag → =cake"]),
        ("cake → mug", []),
        ("tea + cup → set", ["red bag large → tea + cup → set"]),
    ],
)
def test_search(open_report, named, typed, found):
    page = open_report(named)
    page.fill("#search", typed)
    assert listed(page) == found


def test_sorting_and_kinds(open_report, shop):
    page = open_report(shop)
    page.select_option("#sort", "freq")
    shares = [float(text[:-1]) for text in page.locator("#patterns-list strong").all_inner_texts()]
    assert shares == sorted(shares, reverse=True)
    page.select_option("#kind", "single")
    assert ["→" in row for row in listed(page)] == [False] * 10


def test_the_address_holds_the_view_and_back_restores_it(open_report, named):
    page = open_report(named)
    page.locator("#search").press_sequentially("mug")
    page.select_option("#sort", "name")
    page.fill("#find", "blue")
    page.reload()
    assert (page.input_value("#search"), len(listed(page))) == ("mug", 1)
    assert (page.input_value("#sort"), page.inner_text("#chosen strong")) == ("name", "blue bag")
    for _ in range(3):
        page.go_back()
    assert (page.input_value("#search"), page.input_value("#find"), len(listed(page))) == (
        "",
        "",
        4,
    )
    assert page.inner_text("#chosen strong") == page.input_value("#product") != "blue bag"


def test_the_download_has_what_is_listed_and_no_formula(open_report, named):
    page = open_report(named)
    page.fill("#search", "retro")
    rows = {}
    for name in "patterns", "steps":
        with page.expect_download() as started:
            page.click(f"#{name}-csv")
        with open(started.value.path(), encoding="utf-8-sig", newline="") as file:
            rows[name] = [*csv.reader(file)][1:]
    assert rows["patterns"] == [[*listed(page), "2", "0.25", *listed(page)]]
    assert ["red mug", "'=cake", "2", "red mug", "'=cake"] in [
        r[:3] + r[-2:] for r in rows["steps"]
    ]


def test_the_diagram_shows_the_product_that_was_named_or_none(open_report, named):
    page = open_report(named)
    page.fill("#find", "red bag")
    assert page.inner_text("#chosen strong") == "red bag"
    assert "2 customers, 100.0% · typical wait 1" in page.inner_text("#after")
    page.fill("#find", "no such thing")
    assert (page.is_visible("#diagram"), page.is_visible("#no-product")) == (False, True)


def test_the_diagram_says_what_it_leaves_out_and_ranks_in_two_ways(open_report, shop):
    page = open_report(shop)
    assert "at most 150 days" in page.inner_text("#flow-note")
    page.fill("#find", "cot")
    assert page.inner_text("#after .product >> nth=0") == "pram"
    page.fill("#find", "tea")
    assert page.inner_text("#after .product >> nth=0") == "cup"
    page.select_option("#rank", "customers")
    page.fill("#find", "item 0")
    assert page.inner_text("#after .product >> nth=0") == "novelty"
    assert page.inner_text("#after-title").startswith("Bought after: 7 of ")
    page.click("#flow-more")
    assert page.locator("#after li").count() == page.locator("#after-ribbons path").count() == 21


def test_a_listed_product_opens_its_diagram_by_keyboard(open_report, named):
    page = open_report(named)
    page.locator("#patterns-list").get_by_text("blue bag").press("Enter")
    assert page.inner_text("#chosen strong") == "blue bag"
    assert page.evaluate("document.activeElement.id") == "chosen"


def test_on_paper_the_ribbons_stay_clear_of_the_text(open_report, shop):
    page = open_report(shop)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 900})
    for side in "before", "after":
        text, ribbon = (
            page.locator(s).first.bounding_box() for s in (f"#{side}", f"#{side}-ribbons path")
        )
        left, right = sorted([text, ribbon], key=lambda box: box["x"])
        assert left["x"] + left["width"] <= right["x"] + 1


def test_on_a_phone_the_first_finding_is_in_view_and_nothing_overflows(open_report, shop):
    page = open_report(shop)
    page.set_viewport_size({"width": 360, "height": 780})
    box = page.locator("#findings-list .row").first.bounding_box()
    assert box["y"] < 700
    page.click("summary")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize(("where", "shown"), [("paid = 1", True), ("ID in (77, 78)", False)])
def test_it_says_where_it_comes_from_but_names_no_customer(open_report, shop, where, shown):
    settings = replace(shop.settings, customer="id", where=where)
    manifest = replace(shop.manifest, settings=settings, input=["/data/sales.csv"])
    page = open_report(replace(shop, manifest=manifest))
    assert "The log is sales.csv." in page.inner_text("#origin")
    assert "at most 150 days after" in page.inner_text("#origin")
    assert (where in page.inner_text("#origin"), where in page.content()) == (shown, shown)


def test_a_result_of_format_1_is_drawn_from_its_rules_and_explains_groups(open_report):
    page = open_report(read_folder(ROOT / "tests" / "stored" / "format-1"))
    assert (page.locator("#findings").count(), page.is_visible("#diagram")) == (0, True)
    assert "square brackets is a group" in page.inner_text("#origin")


def test_a_result_of_format_2_shows_no_findings_and_says_why(open_report):
    page = open_report(read_folder(ROOT / "tests" / "stored" / "format-2"))
    assert "overstated" in page.inner_text("#findings")
    assert ("expected" in page.inner_text("#flow"), page.is_visible("#diagram")) == (False, True)


def test_a_pair_has_one_label_although_both_of_its_orders_are_findings(open_report):
    histories = shoppers(0)
    for customer, history in enumerate(histories):
        if customer % 3 == 1:
            visit = customer // 3 % (len(history) - 1)
            history[visit][1].add("pen" if customer % 5 else "ink")
            history[visit + 1][1].add("ink" if customer % 5 else "pen")
    page = open_report(in_memory.mine_tables(histories, min_count=20, max_items=1, links=True))
    assert [row for row in listed(page, "findings") if "pen" in row] == ["pen leads to ink"]
    page.fill("#find", "ink")
    assert "leads to" in page.locator("#before li").first.inner_text()
    assert "the other order leads" in page.locator("#after li").first.inner_text()


def test_a_huge_result_fills_the_page_with_every_product_and_names_stay_text(
    open_report, monkeypatch
):
    monkeypatch.setattr(pages, "MOST_BYTES", 300_000)
    chain = list(enumerate({item} for item in [HOSTILE, *(f"product {n}" for n in range(15))]))
    histories = [chain] * 3 + [[(1, {"rare"}), (2, {"rarer"})]] * 2
    page = open_report(in_memory.mine_tables(histories, min_count=2, patterns="all", links=True))
    assert 150_000 < len(page.content()) < 320_000
    assert "of the 65,538 patterns" in page.inner_text("#part")
    assert (listed(page)[0].startswith(HOSTILE), page.locator("b").count()) == (True, 0)
    page.fill("#search", "rarer")
    assert listed(page)[0] == "rare → rarer"
