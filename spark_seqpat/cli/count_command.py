"""Running `count`, which counts given patterns in a log."""

from __future__ import annotations

from typing import Any

from spark_seqpat.api.arguments import CountArguments
from spark_seqpat.api.count import count_arguments, count_table
from spark_seqpat.api.result import Result
from spark_seqpat.cli.flags import SHOWN
from spark_seqpat.cli.inputs import Inputs
from spark_seqpat.cli.terminal import print_table, say
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.notices import printable
from spark_seqpat.model.paths import shown
from spark_seqpat.model.reading_options import Extras
from spark_seqpat.report.count_sections import Section, sections
from spark_seqpat.report.summary import used_sentence

BAR = 24


def run_count(given: dict[str, Any]) -> None:
    inputs, output = Inputs(given), given["output"]
    if bool(given["pattern"]) == bool(given["from"]):
        raise UsageError(
            "Give either --pattern 'a + b -> c', or --from RESULT for all of its patterns."
        )
    result = inputs.result(given["from"]) if given["from"] else None
    keywords = inputs.keywords(CountArguments)
    # With --from, the result's settings name the columns, so SPMF input is not guessed from the
    # files' names.
    keywords = keywords if result else inputs.with_spmf_column(keywords)
    arguments = count_arguments(keywords, result)
    if given["taxonomy"] or not result:
        arguments.check_taxonomy(given=bool(given["taxonomy"]))
    log = inputs.log(arguments, arguments.only(Extras))
    patterns = Result(inputs.spark, result) if result else given["pattern"]
    with inputs.claimed_output("pattern,pattern_id,", given["from"]) as publish:
        keywords |= inputs.side_tables(arguments)
        counted = count_table(log, patterns, progress=True, **keywords)
        if publish:
            publish(counted.table)
    say(used_sentence(counted.rows))
    for section in sections(counted, given["limit"] or SHOWN):
        _print(section)
    if output:
        say(f"Saved in {shown(output)}.")


def _print(section: Section) -> None:
    print(f"\n{printable(section.title)}")
    _, headings, rows, texts, bars = section
    if bars:
        place = len(headings) - texts
        headings, texts = [*headings[:place], "", *headings[place:]], texts + 1
        rows = [
            [*r[:place], "█" * round(BAR * bar), *r[place:]]
            for r, bar in zip(rows, bars, strict=True)
        ]
    if rows:
        print_table(headings, rows, texts)
