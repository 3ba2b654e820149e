"""Write the tables of docs/options.md from the options' declarations. Run it after changing one."""

import re
from itertools import groupby
from pathlib import Path

from spark_seqpat.api import arguments
from spark_seqpat.cli.flags import FILES, SPARK
from spark_seqpat.model.naming import flag
from spark_seqpat.model.options import Declaration, Group
from spark_seqpat.results.browse import Filters

PAGE = Path(__file__).parent.parent / "docs" / "options.md"
MINING = arguments.MineArguments.declarations()
TABLES = {
    "mine": MINING,
    "command line": FILES | SPARK,
    "count": arguments.CountArguments.declarations(),
    "explain": arguments.ExplainArguments.declarations(),
    "predict": arguments.PredictArguments.declarations(),
    "evaluate": {
        n: d
        for n, d in arguments.EvaluateArguments.declarations().items()
        if d.group is Group.BACKTEST
    },
    "show": Filters.declarations(),
}


def table(name: str) -> str:
    """Return a table's rows. Those that `mine` has too are listed only there."""
    own = [(n, d) for n, d in TABLES[name].items() if name == "mine" or MINING.get(n) != d]
    own.sort(key=lambda pair: [*Group].index(pair[1].group))
    lines = ["| Option | Meaning |", "|---|---|"]
    for group, options in groupby(own, lambda pair: pair[1].group):
        lines += [f"| **{group.value}** | |"] * (name == "mine")
        lines += [_row(*option) for option in options]
    return "\n".join(lines)


def _row(name: str, declared: Declaration) -> str:
    meaning = re.sub(r"--[a-z-]+", r"`\g<0>`", declared.meaning)
    return f"| `{' '.join(filter(None, [flag(name), declared.value]))}` | {meaning} |"


def with_tables(page: str) -> str:
    """Return the page with the table under each `<!-- options of NAME -->` written anew."""
    marked = r"(<!-- options of ([a-z ]+) -->\n)(?:\|.*\n)*"
    return re.sub(marked, lambda found: f"{found[1]}{table(found[2])}\n", page)


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text()))
