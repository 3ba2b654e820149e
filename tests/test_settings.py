import inspect
import re
from dataclasses import fields
from datetime import timedelta

import pytest

import spark_seqpat
from logs import COLUMNS, ROOT
from spark_seqpat import UsageError
from spark_seqpat.cli.main import seqpat
from spark_seqpat.model.naming import as_flags, flag
from spark_seqpat.model.reading_options import ReadingOptions
from spark_seqpat.model.settings import Settings
from spark_seqpat.model.timing import DAY, Timing


def settings(**options):
    return Settings.of({**COLUMNS, "min_count": 2, **options})


@pytest.mark.parametrize(
    ("support", "customers", "count"),
    [(0.07, 100, 7), ("7%", 100, 7), ("0,5 %", 1000, 5), (0.25, 5, 2), (1, 9, 9), (1e-7, 10, 1)],
)
def test_the_minimum_count_is_an_exact_ceiling(support, customers, count):
    assert settings(min_count=None, min_support=support).minimum_count(customers) == count


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_count": None, "min_support": 2}, "--min-support 2% .* or --min-count 2"),
        ({"min_count": None, "min_support": "nan"}, "share from 0 to 1"),
        ({"min_count": None, "min_support": 0}, "above 0"),
        ({"maxPatternLength": 3}, "MLlib's maxPatternLength is --max-items here"),
        ({"from_first": "no"}, "True or False"),
        ({"max_skip": -1}, "from 0 up"),
        ({"max_span": 2, "min_gap": 2}, "no step could follow"),
        ({"min_support": 0.1}, "not both"),
        ({"min_count": 2.5}, "whole number"),
        ({"min_suport": 1}, "Did you mean min_support"),
        ({"top_k": 5, "patterns": "closed"}, "--top-k ranks all"),
        ({"algorithm": "apriori-some", "patterns": "all"}, "cannot serve --patterns all.*gsp"),
        ({"algorithm": "dynamic-some", "min_confidence": 0}, "cannot serve --min-confidence"),
        ({"algorithm": "apriori-all", "max_gap": "3d"}, "cannot serve --max-gap"),
        ({"max_gap": "soon"}, "90s, 15m"),
        ({"min_gap": "3d", "max_gap": "2d"}, "must be above"),
        ({"timezone": "Mars/Olympus"}, "Europe/London"),
        ({"level": "aisle", "levels": "sku,department"}, "one of --levels"),
        ({"time": None}, "--time missing"),
    ],
)
def test_a_mistake_is_refused_with_the_remedy(options, message):
    with as_flags(), pytest.raises(UsageError, match=message):
        settings(**options)


@pytest.mark.parametrize(
    ("options", "algorithm"),
    [
        ({"min_length": 2, "max_length": 3, "levels": "a,b", "level": "b"}, "apriori-some"),
        ({"levels": "a,b"}, "gsp"),
        ({"patterns": "closed"}, "gsp"),
        ({"starts_with": 0}, "gsp"),
        ({"window": "1d"}, "gsp"),
    ],
)
def test_auto_takes_apriori_some_where_it_serves(options, algorithm):
    assert settings(**options).chosen_algorithm == algorithm


def test_python_callers_are_told_of_keywords():
    with pytest.raises(UsageError, match=r"^max_gap='2d' must be above min_gap='3d'"):
        settings(min_gap="3d", max_gap="2d")


def test_durations_must_be_of_the_same_kind_as_the_times():
    assert settings(max_gap=timedelta(days=30)).timing(instants=True) == Timing(max_gap=30 * DAY)
    with pytest.raises(UsageError, match="needs a unit"):
        settings(max_gap=30).timing(instants=True)
    with pytest.raises(UsageError, match="plain number"):
        settings(max_gap="30d").timing(instants=False)


def test_every_setting_is_a_flag_and_every_flag_is_documented():
    assert {field.name for field in fields(Settings)} <= {
        p.name for p in seqpat.commands["mine"].params
    }
    documented = set(re.findall(r"--[a-z-]+", (ROOT / "docs" / "options.md").read_text()))
    used = {p.opts[0] for command in seqpat.commands.values() for p in command.params}
    assert {name for name in used if name.startswith("--")} - documented == set()
    assert flag("max_gap") in used


@pytest.mark.parametrize(
    ("function", "options"),
    [("prepare", ReadingOptions), ("mine", Settings), ("evaluate", Settings)],
)
def test_every_setting_is_a_keyword_that_notebooks_can_see(function, options):
    assert set(options.names()) < set(inspect.signature(getattr(spark_seqpat, function)).parameters)


def test_no_private_type_shows_in_a_public_signature():
    classes = spark_seqpat.Result, spark_seqpat.PreparedHistories
    functions = [getattr(spark_seqpat, name) for name in spark_seqpat.__all__]
    functions += [f for c in classes for name, f in vars(c).items() if not name.startswith("_")]
    signatures = [str(inspect.signature(f)) for f in functions if inspect.isfunction(f)]
    # These are unions of types from Python, Spark, pandas and Arrow, and of our public ones.
    unions = {"Table", "Events", "Given", "Moment"}
    others = {"Any", "DataFrame", "Iterable", "Literal", "None", "NoneType", "Optional", "PathLike"}
    others |= {"Sequence", "SparkSession", "Union", "True", "False"}
    named = set(re.findall(r"\b[A-Z][a-z]\w+", " ".join(signatures)))
    assert named - unions - others <= set(spark_seqpat.__all__)


@pytest.mark.parametrize("customers", [6, 7, 49, 4_339, 1_362_281, 123_456_789])
def test_a_computed_share_demands_the_customers_that_it_was_computed_from(customers):
    for wanted in {1, 5, *(customers * n // 97 + 1 for n in range(97))}:
        settings = Settings(sequence="s", min_support=wanted / customers)
        assert settings.minimum_count(customers) == wanted
