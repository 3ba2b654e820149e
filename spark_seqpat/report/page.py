"""Rendering the HTML report, and the HTML that notebooks show, from the templates."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from spark_seqpat.model.naming import as_flags, flag
from spark_seqpat.model.result_tables import Tables
from spark_seqpat.model.settings import Settings
from spark_seqpat.report import summary
from spark_seqpat.report.content import Content
from spark_seqpat.report.count_sections import sections
from spark_seqpat.report.findings import finding_sentences
from spark_seqpat.report.provenance import gap_words, origin_sentences, other_limits, shown_filter

if TYPE_CHECKING:
    from spark_seqpat.counting.funnels import PatternCounts

TITLE = "What customers buy, in order"
MOST_BYTES = 4_500_000


@as_flags()
def report_html(tables: Tables) -> str:
    """Return the report as one self-contained page, with as many patterns and links as fit."""
    content, room = Content(tables), MOST_BYTES * 9 // 10
    while True:
        page = (
            _environment()
            .get_template("report.html")
            .render(
                title=TITLE,
                manifest=tables.manifest,
                options=_options(tables.settings),
                instants=tables.clock.instants,
                findings_heading=next(iter(finding_sentences(tables, most=0)), None),
                several=summary.several_steps(tables),
                least=tables.least_freq,
                advice=summary.advice(tables),
                course=summary.course_sentence(tables),
                origin=origin_sentences(tables),
                gaps=gap_words(tables.settings),
                limits=" ".join(other_limits(tables.settings)),
                chosen=summary.threshold_sentence(tables),
                link_least=tables.manifest.link_min_count or tables.least_freq,
                data=content.within(room),
            )
        )
        if (size := len(page.encode())) <= MOST_BYTES or room == 0:
            return page
        room = room * MOST_BYTES // size * 9 // 10


def notebook_html(tables: Tables) -> str:
    return (
        _environment()
        .get_template("notebook.html")
        .render(
            headline=summary.headline(tables),
            chosen=summary.threshold_sentence(tables),
            rows=summary.rows_sentence(tables),
            course=summary.course_sentence(tables),
            advice=summary.advice(tables),
            findings=finding_sentences(tables),
            top=tables.patterns.slice(0, 10).to_pylist(),
        )
    )


def counts_html(counted: PatternCounts) -> str:
    return _environment().get_template("counts.html").render(sections=sections(counted, 10))


def _options(settings: Settings) -> dict[str, object]:
    """Return the settings that differ from their defaults, keyed by their flags."""
    defaults = Settings(sequence="").as_json() | {"sequence": None}
    given = {name: value for name, value in settings.as_json().items() if value != defaults[name]}
    if settings.where:
        given["where"] = shown_filter(settings)
    if not given.pop("links", True):
        given["no_links"] = True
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
