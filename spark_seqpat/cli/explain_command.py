"""Running `explain`, which shows the baskets of customers who match a pattern."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from pyspark.sql import functions as F

from spark_seqpat.api.arguments import MatchArguments
from spark_seqpat.api.result import Result, period_to_match
from spark_seqpat.cli.inputs import Inputs
from spark_seqpat.cli.terminal import print_table, say
from spark_seqpat.counting.explanations import Basket
from spark_seqpat.model.account import counted
from spark_seqpat.model.paths import shown

_MEANINGS = {
    "together": "the basket of their last step had the next step's items too.",
    "waiting": "the log ends before their time is up.",
    "stalled": "all the others.",
}


def run_explain(path: str, name: str, given: dict[str, Any]) -> None:
    inputs, output, stalled_at = Inputs(given), given["output"], given["stalled_at"]
    tables = inputs.result(path)
    since, until = period_to_match(tables, given["since"], given["until"])
    log = inputs.log_with_any_labels(replace(tables.settings, since=since, until=until))
    result = Result(inputs.spark, tables)
    asked = inputs.keywords(MatchArguments) | {"since": since, "until": until}
    # Options are checked before the log is sorted, so that a mistake is reported at once.
    MatchArguments.of(asked).timing(tables.clock.instants)
    claim = inputs.claimed_output("customer,pattern,time", path)
    with claim as publish, result.prepare(log, since=since, until=until) as histories:
        explanation = result.explain(histories, name, customers=given["customers"], **asked)
        if publish:
            rows = result.match(histories, name, **asked)
            time = F.element_at("times", -1).alias("time")
            publish(rows.select("customer", "pattern", time, *["status"] * bool(stalled_at)))
    stalled = f" took step {stalled_at} and not the next" if stalled_at else ""
    say(f"{explanation.pattern}: {counted(explanation.freq, 'customer')}{stalled}.")
    for status, customers in explanation.statuses.items():
        say(f"{customers:>9,} {status}: {_MEANINGS[status]}")
    if output:
        say(f"Saved in {shown(output)}.")
    say("A match may skip baskets, and a basket may hold more than its step needs.")
    for customer, baskets in explanation.histories:
        print()
        who = ", ".join(filter(None, [f"customer {customer}", explanation.status_of.get(customer)]))
        print_table([who, "step", "basket"], _basket_rows(baskets))


def _basket_rows(baskets: list[Basket]) -> list[list[Any]]:
    """Return the table rows for one customer's baskets.

    In a history of more than 12 baskets, only the matched ones and their neighbours are shown. Each
    run of other baskets becomes one row that says how many they are.
    """
    rows: list[list[Any]] = []
    hidden = 0
    for place, basket in enumerate(baskets):
        if len(baskets) > 12 and not any(b.step for b in baskets[max(0, place - 1) : place + 2]):
            if hidden:
                rows.pop()
            hidden += 1
            rows.append(["…", None, counted(hidden, "other basket")])
            continue
        hidden = 0
        items = [f"[{item}]" for item in basket.matched] + basket.others[:3]
        more = f" and {len(basket.others) - 3} more" if len(basket.others) > 3 else ""
        rows.append([basket.time, basket.step, ", ".join(items) + more])
    return rows
