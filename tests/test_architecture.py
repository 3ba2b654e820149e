"""The rules of docs/code-map.md: what may import what, and that each name has one meaning."""

import ast
import re
import sys
from collections import Counter
from graphlib import TopologicalSorter

import pytest

from commands import run
from logs import ROOT

# From the top down. A module imports only from its own layer and those below.
WITH_SPARK = [
    "cli",
    "api",
    "report",
    "results",
    "sorting",
    "files",
    "columns",
    "storage",
    "engines",
]
WITHOUT_SPARK = [
    *("offers", "counting", "mining", "findings"),
    *("histories", "values", "algorithms", "kernels", "model"),
]
LAYERS = WITH_SPARK + WITHOUT_SPARK
# Each module by a name such as "api.mine".
TREES = {
    f"{path.parent.name}.{path.stem}": ast.parse(path.read_text())
    for path in sorted((ROOT / "spark_seqpat").glob("*/*.py"))
    if path.stem != "__init__"
}


def imported_by(tree):
    """All that a module imports, also within functions and for type checking."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


IMPORTS = {
    module: {name.removeprefix("spark_seqpat.") for name in imported_by(tree)}
    for module, tree in TREES.items()
}
OWN_IMPORTS = {module: names & TREES.keys() for module, names in IMPORTS.items()}


def layer(module):
    return module.partition(".")[0]


def test_imports_point_downwards():
    for module, imports in OWN_IMPORTS.items():
        upwards = [i for i in imports if LAYERS.index(layer(i)) < LAYERS.index(layer(module))]
        assert not upwards, module


def test_no_modules_import_each_other_in_a_circle():
    assert len([*TopologicalSorter(OWN_IMPORTS).static_order()]) == len(TREES)


def test_spark_stays_in_the_upper_layers():
    assert {layer(m) for m, imports in IMPORTS.items() if "pyspark.sql" in imports} <= {*WITH_SPARK}


def test_the_command_line_reaches_the_analyses_only_through_the_api():
    used = {i for module, imports in OWN_IMPORTS.items() if layer(module) == "cli" for i in imports}
    below_the_api = {
        "sorting",
        "offers",
        "mining",
        "findings",
        "histories",
        "algorithms",
        "kernels",
    }
    assert not {*map(layer, used)} & below_the_api


def test_numba_is_used_only_in_the_kernels():
    compiled = {m for m, imports in IMPORTS.items() if {"numba", "kernels.compiled"} & imports}
    assert compiled <= {m for m in TREES if layer(m) == "kernels" or m.endswith("_kernels")}


def test_no_two_files_and_no_two_public_classes_share_a_name():
    files = Counter(module.partition(".")[2] for module in TREES)
    classes = Counter(
        node.name
        for tree in TREES.values()
        for node in tree.body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, uses in (files + classes).items() if uses > 1] == []


@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        (
            "sorting.spark_steps engines.classic engines.connect offers.backtest findings.rules "
            "counting.cohorts "
            "counting.explanations counting.matches results.checkpoint api.generate",
            "sqlglot jinja2 rich scipy.linalg scipy.sparse scipy.special",
        ),
        ("cli.main", "pyspark numba"),
        ("api.mine api.count", "spark_seqpat.offers"),
    ],
    ids=["executors", "command line", "the miner"],
)
def test_what_is_not_needed_is_not_imported(modules, absent):
    imports = ", ".join(f"spark_seqpat.{module}" for module in modules.split())
    loaded = run(sys.executable, "-c", f"import sys, {imports}; print(*sys.modules)").stdout.split()
    assert not set(absent.split()) & set(loaded)


def test_the_code_map_lists_the_layers_in_order():
    listed = re.findall(r"(?m)^\| `(\w+)/` \|", (ROOT / "docs" / "code-map.md").read_text())
    assert listed == LAYERS
    assert set(map(layer, TREES)) == set(LAYERS)
