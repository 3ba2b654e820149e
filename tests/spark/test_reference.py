"""What a newcomer has to go by: help(), the page of options, and the notebook."""

import doctest
import inspect
import json
import re

import pytest

import make_options
import spark_seqpat
from logs import EXAMPLE_COLUMNS, ROOT
from spark_seqpat import PreparedHistories, Result, UsageError, plot
from spark_seqpat.ml import PatternFeatures

FUNCTIONS = [f for f in map(spark_seqpat.__getattr__, spark_seqpat._HOMES) if inspect.isfunction(f)]
MEMBERS = [m for kind in (Result, PreparedHistories) for n, m in vars(kind).items() if n[0] != "_"]
PUBLIC = [*FUNCTIONS, *MEMBERS, *(getattr(plot, name) for name in plot.__all__), PatternFeatures]


def name_of(member):
    return getattr(member, "fget", getattr(member, "func", member)).__qualname__


@pytest.fixture(scope="module")
def names(spark, example, saved):
    """Prepared histories go wherever a table would, and spare most examples the sort."""
    public = {name: getattr(spark_seqpat, name) for name in spark_seqpat.__all__}
    given = {"spark": spark, "result": spark_seqpat.load(spark, saved), "columns": EXAMPLE_COLUMNS}
    with spark_seqpat.prepare(example, **EXAMPLE_COLUMNS) as histories:
        yield public | given | {"plot": plot, "PatternFeatures": PatternFeatures, "df": histories}


@pytest.mark.parametrize("member", PUBLIC, ids=name_of)
def test_each_docstring_explains_every_argument_and_its_example_runs(
    member, names, example, tmp_path, monkeypatch
):
    text = inspect.cleandoc(member.__doc__)
    if inspect.isfunction(member):
        signature = inspect.signature(member)
        assert {*signature.parameters} - {"self"} == {*re.findall(r"(?m)^    ([a-z_]+): ", text)}
        assert ("Returns:" in text) == (signature.return_annotation != "None")
    needs_table = "prepare(" in text or member is PatternFeatures
    monkeypatch.chdir(tmp_path)
    # The JVM has a working folder of its own.
    text = text.replace('"my-result"', repr(str(tmp_path / "my-result")))
    examples = doctest.DocTestParser().get_doctest(
        text, names | ({"df": example} if needs_table else {}), name_of(member), None, None
    )
    failed, tried = doctest.DocTestRunner().run(examples)
    assert (failed, tried > 0) == (0, True)


def test_the_page_of_options_has_the_words_of_the_declarations():
    page = make_options.PAGE.read_text()
    assert page == make_options.with_tables(page), "Run scripts/make_options.py."
    assert re.findall("<!-- options of (.+) -->", page) == [*make_options.TABLES]


def test_the_notebook_runs_and_its_summary_opens_on_findings(spark, monkeypatch):
    cells = json.loads((ROOT / "examples" / "tour.ipynb").read_text())["cells"]
    monkeypatch.chdir(ROOT / "examples")
    monkeypatch.setattr(type(spark).Builder, "getOrCreate", lambda _: spark)
    names = {}
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        exec("".join(cell["source"]), names)
    result = names["result"]
    assert re.search(r"<strong>(.*?)<", result._repr_html_())[1].split()[1] == "findings"
    assert f"chose min_support='{result.manifest['chosen_support']}'" in repr(result)
    assert len(names["audience"]) > 0
    assert len(names["offers"]) > 0
    with pytest.raises(UsageError, match="Mine it with min_confidence="):
        _ = result.rules


def test_names_stay_text_in_a_picture(spark):
    rows = [(c, t, item) for c in range(3) for t, item in enumerate([r"$\bad{$ tea", "_cup"])]
    df = spark.createDataFrame(rows, "c int, t int, i string").repartition(3)
    counts = spark_seqpat.count(df, r"$\bad{$ tea -> _cup", customer="c", time="t", item="i")
    figure = plot.funnel(counts)
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert [bar.get_width() for bar in figure.axes[0].patches] == [3, 3]
    with pytest.raises(UsageError, match="no periods"):
        plot.over_time(counts)
