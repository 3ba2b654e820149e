"""An item is named by its id, its label or a group's own name, wherever one is asked for."""

import json

import pyarrow as pa
import pytest

import in_memory
from logs import ROOT
from spark_seqpat import SeqpatWarning, UsageError
from spark_seqpat.counting.grammar import parse_pattern
from spark_seqpat.counting.named_patterns import typed_patterns
from spark_seqpat.mining.phases import mine_histories
from spark_seqpat.model.lookup import ItemLookup
from spark_seqpat.model.passes import PassLog
from spark_seqpat.model.taxonomy import build_taxonomy
from spark_seqpat.offers.predictions import predict
from spark_seqpat.offers.request import Request
from spark_seqpat.results.browse import Filters, browse

LABELS = {"1": "Green tea", "2": "Milk, whole", "3": "Mug", "4": "Mug", "5": "Caviar"}
ROWS = [(c, t, item) for c in range(3) for t, item in enumerate("1234")] + [(0, 9, "5")]
PRODUCTS = [list("1234"), ["Drinks", "Drinks", "Other", "Other"], ["Food", "Food", "Home", "Toys"]]


def prepared(**options):
    customer, time, item = zip(*ROWS, strict=True)
    rows = {"customer": customer, "time": time, "item": item, "label": [LABELS[i] for i in item]}
    settings = in_memory.settings_of(min_count=2, label="label", min_confidence=0, **options)
    taxonomy = build_taxonomy([*map(pa.array, PRODUCTS)], settings) if settings.levels else None
    return in_memory.prepare(rows, settings, taxonomy), settings


def mine(**options):
    return mine_histories(*prepared(**options), PassLog())


def offered(*items):
    return set(predict(mine(), prepared()[0], Request(items=items), 1)["item"].to_pylist())


def texts(table):
    return table["pattern"].to_pylist()


@pytest.mark.parametrize("name", [2, "2", " milk, WHOLE", "Milk, whole (2)"])
def test_every_option_and_method_takes_an_id_or_a_label(name):
    tables = mine(patterns="all")
    assert texts(mine(starts_with=name).patterns) == ["Milk, whole → Mug (3) → Mug (4)"]
    assert texts(browse(tables, Filters(ends_with=name, min_length=2))) == [
        "Green tea → Milk, whole"
    ]
    assert offered(name) == {"2"}
    vocabulary, pattern, _ = typed_patterns([f"green tea -> {name}"], tables.items, None, tables)
    assert vocabulary.texts(pattern).to_pylist() == ["Green tea → Milk, whole"]


def test_a_group_is_named_by_its_path_or_its_own_name():
    levels = {"levels": ["item", "category", "department"], "level": "category"}
    for name in "[Food > Drinks]", "drinks":
        assert texts(mine(ends_with=name, **levels).patterns) == [
            "[Food > Drinks] → [Food > Drinks]"
        ]
    with pytest.raises(UsageError, match=r"\[Home > Other\], \[Toys > Other\]"):
        mine(containing="Other", **levels)
    with pytest.raises(UsageError, match=r"taxonomy puts it in \[Food > Drinks\]"):
        mine(containing="1", **levels)


@pytest.mark.parametrize(
    ("name", "message"), [("mug", "any of 2 items.*3, 4"), ("Gren tea", "nearest are: 'Green tea'")]
)
def test_a_name_that_is_ambiguous_or_unknown_is_refused(name, message):
    for attempt in (
        lambda: mine(containing=name),
        lambda: browse(mine(), Filters(containing=name)),
        lambda: offered(name),
        lambda: typed_patterns([f"1 -> {name}"], mine().items, None, None),
    ):
        with pytest.raises(UsageError, match=message):
            attempt()


def test_an_item_that_is_only_too_rare_gets_a_warning():
    with pytest.warns(SeqpatWarning, match="containing='caviar' has 1 customer.*min_count=1"):
        assert len(mine(containing="caviar").patterns) == 0


def test_items_that_no_rule_leads_to_are_named():
    with pytest.raises(UsageError, match="No rule leads to 'Green tea'"):
        offered("Green tea")
    with pytest.warns(SeqpatWarning, match="1 of items= cannot be offered.*'Caviar'"):
        offered("2", "Caviar")


TYPED = json.loads((ROOT / "tests" / "typed_patterns.json").read_text())


@pytest.mark.parametrize(("text", "steps"), TYPED["cases"].items())
def test_the_grammar_of_typed_patterns(text, steps):
    items = TYPED["items"]
    parsed = parse_pattern(ItemLookup(pa.table({"item": items, "label": items})), text)
    assert [[[items[code] for code in choice] for choice in step] for step in parsed] == steps
