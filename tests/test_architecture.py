import ast
import sys

import pytest

from commands import run
from logs import ROOT

# From the top down. A module imports only from its own layer and those below.
LAYERS = [
    {"cli"},
    {"evaluation", "quest"},
    {"mining"},
    {"result"},
    {"analysis", "report"},
    {"storage"},
    {"cluster", "events"},
    {"vocabulary", "tables"},
    {"algorithms"},
    {"kernels"},
    {"account", "clock", "passes", "settings", "timing", "errors"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
SOURCES = [p for p in sorted((ROOT / "spark_seqpat").rglob("*.py")) if p.name != "__init__.py"]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_downwards_and_spark_stays_above_the_algorithms():
    for path in SOURCES:
        depth = DEPTH[path.relative_to(ROOT).parts[1].removesuffix(".py")]
        for module in imports_of(path):
            if module.startswith("spark_seqpat."):
                assert DEPTH[module.split(".")[1]] >= depth, f"{path} imports {module}"
            if module.startswith("pyspark"):
                assert depth <= DEPTH["cluster"], f"{path} imports {module}"


@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        (
            "cluster.histories analysis.rows analysis.rules storage.checkpoint quest",
            "sqlglot jinja2 rich",
        ),
        ("cli.main", "pyspark numba"),
    ],
    ids=["executors", "command line"],
)
def test_what_is_not_needed_is_not_imported(modules, absent):
    imports = ", ".join(f"spark_seqpat.{module}" for module in modules.split())
    loaded = run(sys.executable, "-c", f"import sys, {imports}; print(*sys.modules)").stdout.split()
    assert not set(absent.split()) & set(loaded)
