"""Filling in the templates."""

from __future__ import annotations

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from spark_seqpat.model.naming import as_flags, flag
from spark_seqpat.model.settings import Settings
from spark_seqpat.model.tables import Tables
from spark_seqpat.report import summary
from spark_seqpat.report.content import report_data

TITLE = "What customers buy, in order"
MOST_PATTERNS = 25_000
MOST_BYTES = 4_500_000


@as_flags()
def report_html(tables: Tables) -> str:
    """One page that needs no other file, with as many patterns as fit."""
    manifest, most = tables.manifest, MOST_PATTERNS
    while True:
        page = (
            _environment()
            .get_template("report.html")
            .render(
                title=TITLE,
                manifest=manifest,
                settings=tables.settings,
                options=_options(tables.settings),
                instants=tables.clock.instants,
                several=summary.several_steps(tables),
                least=summary.least_freq(tables),
                advice=summary.advice(tables),
                # The report speaks to readers who have never seen the flags.
                skipped=manifest.rows.describe_skipped(where="the filter"),
                data=report_data(tables, most),
            )
        )
        if len(page.encode()) <= MOST_BYTES or most == 0:
            return page
        most //= 2


def notebook_html(tables: Tables) -> str:
    return (
        _environment()
        .get_template("notebook.html")
        .render(
            headline=summary.headline(tables),
            rows=summary.rows_sentence(tables),
            course=summary.course_sentence(tables),
            advice=summary.advice(tables),
            top=tables.patterns.slice(0, 10).to_pylist(),
        )
    )


def _options(settings: Settings) -> dict[str, object]:
    """The options that were given. A filter on the customer column may list customers."""
    defaults = Settings(sequence="", min_count=1).as_json() | {"sequence": None, "min_count": None}
    given = {name: value for name, value in settings.as_json().items() if value != defaults[name]}
    if (
        settings.customer
        and settings.customer.strip().casefold() in (settings.where or "").casefold()
    ):
        given["where"] = "(not shown, because it refers to customers)"
    return {flag(name): ",".join(v) if isinstance(v, list) else v for name, v in given.items()}


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters |= {"percent": summary.percent, "number": "{:,}".format}
    return environment
