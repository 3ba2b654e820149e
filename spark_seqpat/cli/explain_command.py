"""Running `explain`, which shows the baskets of customers who match a pattern."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from pyspark.sql import functions as F

from spark_seqpat.api.arguments import MatchArguments
from spark_seqpat.api.result import Result, period_to_match
from spark_seqpat.cli.inputs import Inputs
from spark_seqpat.cli.terminal import print_table, say
from spark_seqpat.model.paths import shown


def run_explain(path: str, name: str, given: dict[str, Any]) -> None:
    inputs, output, stalled_at = Inputs(given), given["output"], given["stalled_at"]
    tables = inputs.result(path)
    since, until = period_to_match(tables, given["since"], given["until"])
    log = inputs.log_with_any_labels(replace(tables.settings, since=since, until=until))
    result = Result(inputs.spark, tables)
    asked: dict[str, Any] = inputs.keywords(MatchArguments) | {"since": since, "until": until}
    # Options are checked before the log is sorted, so that a mistake is reported at once.
    MatchArguments.of(asked).timing(tables.clock.instants)
    claim = inputs.claimed_output("customer,pattern,time", path)
    with claim as publish, result.prepare(log, since=since, until=until) as histories:
        explanation = result.explain(histories, name, customers=given["customers"], **asked)
        if publish:
            rows = result.match(histories, name, **asked)
            time = F.element_at("times", -1).alias("time")
            publish(rows.select("customer", "pattern", time, *["status"] * bool(stalled_at)))
    for line in explanation.summary():
        say(line)
    if output:
        say(f"Saved in {shown(output)}.")
    say("The match is in brackets. Other baskets, and other items in its own, are no part of it.")
    for heading, baskets in explanation.tables():
        print()
        print_table([heading, "step", "basket"], baskets)
