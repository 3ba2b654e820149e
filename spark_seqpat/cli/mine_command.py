"""Running `mine`, and `generate`, which makes a log to mine."""

from __future__ import annotations

from typing import Any

import spark_seqpat
from spark_seqpat.api.arguments import MineArguments, Quest
from spark_seqpat.api.generate import generate
from spark_seqpat.cli.flags import SHOWN
from spark_seqpat.cli.inputs import Inputs
from spark_seqpat.cli.terminal import print_patterns, print_rules, say
from spark_seqpat.model.notices import printable
from spark_seqpat.model.paths import shown
from spark_seqpat.model.result_tables import Tables
from spark_seqpat.report import summary
from spark_seqpat.report.findings import finding_sentences
from spark_seqpat.results.row_outputs import claim_parts


def run_mine(given: dict[str, Any]) -> None:
    inputs, output = Inputs(given), given["output"]
    keywords = inputs.with_spmf_column(inputs.keywords(MineArguments))
    # Options are checked before Spark starts, so that a mistake is reported at once.
    settings = MineArguments.of(keywords)
    settings.check_taxonomy(given=bool(given["taxonomy"]))
    log, keywords = inputs.log(settings), keywords | inputs.side_tables(settings)
    result = spark_seqpat.mine(log, progress=True, **keywords)
    _print_summary(result.tables, given["limit"] or SHOWN)
    if output:
        say(f"Saved in {shown(output)}. Open report.html there, or use seqpat show.")
    elif len(result.tables.patterns) > (given["limit"] or SHOWN):
        say("These are the first. Add --output DIR to keep them all, with a report.")


def _print_summary(tables: Tables, limit: int) -> None:
    say("")
    if resumed := tables.manifest.resumed_passes:
        say(f"Passes resumed from the checkpoint: {resumed}.")
    say(summary.rows_sentence(tables))
    if course := summary.course_sentence(tables):
        say(course)
    say(summary.headline(tables))
    if chosen := summary.threshold_sentence(tables):
        say(chosen)
    say("")
    if len(tables.patterns):
        print_patterns(tables.patterns.slice(0, limit))
    if sentences := finding_sentences(tables):
        print("", *map(printable, sentences), sep="\n", flush=True)
    if tables.rules is not None and len(tables.rules):
        print()
        print_rules(tables.rules.slice(0, max(1, limit // 2)), tables.clock.instants)
    if advice := summary.advice(tables):
        say(advice)


def run_generate(output: str, given: dict[str, Any]) -> None:
    inputs = Inputs(given)
    wanted = Quest.of({name: given[name] for name in Quest.declarations()})
    rows = generate(inputs.spark, wanted)
    claim_parts(inputs.files, output, "parquet", bool(given["overwrite"]))(rows)
    say(f"Wrote {wanted.customers:,} customers to {shown(output)}, as customer, time and item.")
