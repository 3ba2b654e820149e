"""The report never misleads: not when it is cut down, searched, shared, printed or on a phone."""

import json
from dataclasses import replace
from itertools import chain, product

import pyarrow as pa
import pytest

import in_memory
from logs import ROOT, as_tuple
from report_pages import listed
from spark_seqpat.report import page as pages
from strategies import GROUPS, random_histories, shoppers, with_dates

pytestmark = pytest.mark.system
TYPED = json.loads((ROOT / "tests" / "typed_patterns.json").read_text())
KINDS = {
    "all": lambda p: True,
    "several": lambda p: len(p) > 1,
    "varied": lambda p: len(p) > 1 and len({*sum(p, ())}) == len(sum(p, ())),
    "single": lambda p: len(p) == 1,
}
TIERS = {"standard": lambda p: len(p) > 1, "freq": lambda p: 0, "length": len}
# Sets the view, and returns what the list of patterns then shows.
SHOW = """view => {
    writeView({...view, patternsRows: "9999"}, "replaceState");
    const rows = [...document.querySelectorAll("#patterns-list .row")];
    const text = (row, part) => row.querySelector(part).innerText;
    return [rows.map(row => text(row, ".figures")), byId("patterns-end").textContent];
}"""


def of_chains(*chains, **options):
    histories = [[(t, {item}) for t, item in enumerate(items)] for items in chains * 2]
    return in_memory.mine_tables(histories, min_count=2, links=True, **options)


def customers_in(figures):
    return [int(text.split(" customer")[0].split()[-1].replace(",", "")) for text in figures]


@pytest.fixture(scope="module")
def large():
    return in_memory.mine_tables(shoppers(0), min_count=4, max_items=3, patterns="all", links=True)


@pytest.fixture
def cut_down(open_report, large, monkeypatch):
    monkeypatch.setattr(pages, "MOST_BYTES", 260_000)
    page = open_report(large)
    assert page.is_visible("#part")
    return page


def test_a_cut_down_page_shows_the_true_first_patterns_and_says_where_they_end(cut_down, large):
    every = {as_tuple(row["sequence"]): row["freq"] for row in large.patterns.to_pylist()}
    searches = {
        "": lambda p: True,
        '"item 3"': lambda p: "item 3" in sum(p, ()),
        "cot": lambda p: "cot" in sum(p, ()),
        '"item 0" + novelty': lambda p: any({"item 0", "novelty"} <= {*step} for step in p),
    }
    ended = 0
    for (search, fits), kind, sort in product(searches.items(), KINDS, [*TIERS, "name"]):
        figures, ending = cut_down.evaluate(SHOW, {"search": search, "kind": kind, "sort": sort})
        true, shown = [p for p in every if fits(p) and KINDS[kind](p)], customers_in(figures)
        if sort == "name":
            above = customers_in([ending])[0] if ending else 0
            assert sorted(shown) == sorted(every[p] for p in true if every[p] > above)
        else:
            true.sort(key=lambda p: (TIERS[sort](p), every[p]), reverse=True)
            assert shown == [every[p] for p in true[: len(shown)]]
            assert bool(shown) == bool(true) or sort != "freq"
        assert ending or len(shown) == len(true)
        ended += bool(ending)
    assert ended > 10


def test_a_cut_down_diagram_has_no_holes(cut_down, large):
    links = [
        (r["antecedent"][0][0], r["consequent"][0], r["freq"]) for r in large.links.to_pylist()
    ]
    for item in "item 0", "item 7", "novelty", "cot":
        cut_down.evaluate(
            "view => writeView(view, 'pushState')",
            {"product": item, "rank": "customers", "flowRows": "9999"},
        )
        for side, own in ("before", 1), ("after", 0):
            true = sorted(
                (link[2] for link in links if link[own] == item != link[1 - own]), reverse=True
            )
            shown = customers_in(
                cut_down.locator(f"#{side} small:nth-of-type(1)").all_inner_texts()
            )
            assert shown == true[: len(shown)] != []
            assert ("not on this page" in cut_down.inner_text(f"#{side}-title")) == (
                len(shown) < len(true)
            )


def test_a_search_matches_the_starts_of_words_and_shows_the_products(open_report):
    page = open_report(
        of_chains(["STEAK SAUCE", "HAM"], ["TEA BAGS", "HAMS-SPIRAL"], ["SHAMPOO", "ICED TEA"])
    )
    for typed, products in ("tea", ["ICED TEA", "TEA BAGS"]), ("ham", ["HAM", "HAMS-SPIRAL"]):
        page.fill("#search", typed)
        assert page.locator("#patterns-matched > p .chip").all_inner_texts() == products
        assert len(listed(page)) == 2
    page.click("#patterns-matched > p .chip")
    assert listed(page) == ["STEAK SAUCE → HAM"]


def test_the_search_has_the_grammar_of_python(open_report):
    page = open_report(of_chains(TYPED["items"]))
    parse = "text => parseSearch(text).map(s => s.map(t => [...t.products].map(i => data.ids[i])))"
    for text, steps in TYPED["cases"].items():
        # A search also finds the products that only have these words among others.
        for found, named in zip(chain(*page.evaluate(parse, text)), chain(*steps), strict=True):
            assert {*named} <= {*found} <= {*named, "tea + cup → set"}, text
        assert [*map(len, page.evaluate(parse, text))] == [*map(len, steps)]


def test_a_link_to_an_unknown_product_draws_none(open_report, shop):
    page = open_report(shop, "#product=unicorn")
    assert (page.is_visible("#diagram"), "“unicorn”" in page.inner_text("#no-product")) == (
        False,
        True,
    )


def test_a_figure_is_rounded_once(open_report, shop):
    place = shop.links.column_names.index("surprise")
    links = shop.links.set_column(place, "surprise", pa.repeat(5.548, len(shop.links)))
    assert (
        open_report(replace(shop, links=links)).inner_text("#findings-list strong >> nth=0")
        == "5.5×"
    )


def test_a_search_for_a_product_shows_its_biggest_steps_and_leads_to_its_diagram(open_report):
    page = open_report(of_chains(["a", "b", "c"], ["a", "b", "d"]))
    page.fill("#search", "a")
    assert "a → b" not in listed(page)
    assert (
        " ".join(page.inner_text(".pointer .row >> nth=0").split()) == "a → b 100.0% · 4 customers"
    )
    page.click("text=Draw them all")
    assert page.inner_text("#chosen strong") == "a"


def test_findings_come_by_theme_and_can_be_searched_and_sorted(open_report, shop):
    page = open_report(shop)
    assert page.locator("#findings-list h3").all_inner_texts()[0].strip() == "Theme: cot, pram"
    assert "proven order come first" in page.inner_text("#findings-order")
    finding = shop.links.to_pylist()[0]
    marks = page.locator("#findings-list .mark").evaluate_all(
        "all => all.map(m => parseFloat(m.style.left))"
    )
    by_chance = (
        finding["expected"] / finding["new_buyers"],
        finding["in_order_expected"] / finding["both"],
    )
    assert marks[:2] == pytest.approx([100 * share for share in by_chance], abs=0.5)
    page.select_option("#order", "started")
    started = [
        int(text.split(" started")[0].split()[-1])
        for text in page.locator("#findings-list .figures").all_inner_texts()
    ]
    assert started == sorted(started, reverse=True)
    page.fill("#about", "pram")
    assert listed(page, "findings") == ["cot leads to pram"]


def test_the_diagram_opens_on_findings_and_then_on_the_commonest_steps(open_report, shop):
    page = open_report(shop)
    assert page.inner_text("#after li >> nth=0").startswith("pram")
    others = customers_in(
        page.locator("#after li:not(.finding) small:nth-of-type(1)").all_inner_texts()
    )
    assert others == sorted(others, reverse=True) != []
    assert "expected" not in "".join(page.locator("#after li:not(.finding)").all_inner_texts())


def test_a_shared_link_opens_on_the_last_section_used_with_all_its_rows(open_report, shop):
    page = open_report(shop)
    page.fill("#find", "tea")
    page.fill("#search", "item")
    page.click("#patterns-more")
    page = open_report(shop, "#" + page.url.partition("#")[2])
    assert (len(listed(page)), page.evaluate("document.activeElement.id")) == (50, "patterns-title")
    assert page.locator("#patterns").bounding_box()["y"] == pytest.approx(0, abs=2)


def test_a_print_says_what_was_searched_filtered_and_sorted(open_report, shop):
    page = open_report(shop, "#search=cot&kind=several&sort=freq")
    assert not page.is_visible("#patterns-printed")
    page.emulate_media(media="print")
    assert (
        page.inner_text("#patterns-printed")
        == "Search: “cot” · Show: Several visits · Sort by: Most customers"
    )
    assert page.is_visible("#patterns-printed")


def test_the_search_is_one_tab_away_and_section_links_move_the_focus(open_report, shop):
    page = open_report(shop)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.id") == "search"
    page.click("nav >> text=Where this comes from")
    assert page.evaluate("document.activeElement.id") == "run-title"


def test_on_a_phone_targets_are_large_and_the_chosen_product_is_in_view(open_report, shop):
    page = open_report(shop)
    page.set_viewport_size({"width": 360, "height": 560})
    heights = page.locator("a, button, input, select").evaluate_all(
        "all => all.map(e => e.offsetHeight)"
    )
    assert min(filter(None, heights)) >= 44
    page.click("#findings-list .product >> nth=1")
    box = page.locator("#chosen").bounding_box()
    assert 0 <= box["y"] < box["y"] + box["height"] <= 560


def test_waits_repurchases_and_rows_without_a_partner_are_explained(open_report, shop):
    rows = replace(shop.manifest.rows, without_partner={"products.csv": 12})
    page = open_report(replace(shop, manifest=replace(shop.manifest, rows=rows)))
    assert "half of them waited between" in page.inner_text("#steps-list")
    assert all(len({*row.split(" → ")}) == 2 for row in listed(page, "steps"))
    page.select_option("#repeats", "again")
    assert {len({*row.split(" → ")}) for row in listed(page, "steps")} == {1}
    assert "12 rows had no partner in products.csv" in page.inner_text("#origin")


CHAIN = [[(time, {item}) for time, item in enumerate("abcdefg")]] * 2
OTHER_PAGES = {
    "skipped lengths": (CHAIN, None, {"links": True}, "Lengths skipped going forward"),
    "constraints": (
        with_dates(CHAIN),
        None,
        {"links": True, "max_span": "9d", "max_skip": 0, "from_first": True},
        "very next visit. All the steps lie within 9 days",
    ),
    "a taxonomy": (
        random_histories(1),
        GROUPS,
        {"links": True, "max_items": 2},
        "square brackets is a group",
    ),
    "no links": (CHAIN, None, {}, "1 pattern is shared"),
    "no findings": (CHAIN, None, {"links": True}, "No findings"),
    "no patterns": ([[(1, {"a"})], [(1, {"b"})]], None, {"links": True}, "Nothing matches."),
}


@pytest.mark.parametrize("name", OTHER_PAGES)
def test_other_kinds_of_result(open_report, tmp_path, name):
    histories, groups, options, said = OTHER_PAGES[name]
    page = open_report(in_memory.mine_tables(histories, groups, min_count=2, **options))
    page.click("summary")
    page.screenshot(path=tmp_path / "page.png", full_page=True)
    assert said in " ".join(page.inner_text("body").split())
    assert page.is_visible("#diagram") == (name not in ("no links", "no patterns"))
    assert not {"undefined", "NaN", "null"} & {*page.inner_text("body").split()}
