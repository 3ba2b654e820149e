"""What `mine` returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from os import PathLike
from typing import Any, TypeVar
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from spark_seqpat.api.arguments import ExplainArguments, MatchArguments, PredictArguments, Takes
from spark_seqpat.api.conversions import Table, as_frame
from spark_seqpat.api.prepare import Events, PreparedHistories, histories_of, opened
from spark_seqpat.columns.cells import plain_name
from spark_seqpat.columns.side_tables import read_offers
from spark_seqpat.counting.explanations import Explanation, explain
from spark_seqpat.counting.matches import Wanted, match
from spark_seqpat.counting.named_patterns import Named, found_in, patterns_in, patterns_of
from spark_seqpat.engines.session import engine_of, to_frame
from spark_seqpat.histories.seam import Histories
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.naming import option
from spark_seqpat.model.notices import warn
from spark_seqpat.model.result_tables import Tables
from spark_seqpat.model.settings import Constraints, Settings
from spark_seqpat.model.timing import Moment
from spark_seqpat.report.findings import finding_sentences, findings_table, warn_if_overstated
from spark_seqpat.report.page import notebook_html, report_html
from spark_seqpat.report.summary import headline
from spark_seqpat.results.diff import changes_between
from spark_seqpat.results.folder import ResultFolder, load_result
from spark_seqpat.storage.file_system import Files

Period = tuple[Moment | None, Moment | None]
Asked = TypeVar("Asked", bound=MatchArguments)


class Result:
    """Patterns, links, rules and the manifest. It holds no Spark resources."""

    def __init__(
        self, spark: SparkSession, tables: Tables, sources: Sequence[DataFrame] = ()
    ) -> None:
        self.tables, self._spark, self._sources = tables, spark, sources

    @property
    def manifest(self) -> dict[str, Any]:
        """What manifest.json holds: the settings, the row account and the passes."""
        return self.tables.manifest.as_json()

    @cached_property
    def patterns(self) -> DataFrame:
        """`sequence` and `freq` as in MLlib, with `support`, `pattern` and `pattern_id`."""
        return to_frame(self._spark, self.tables.patterns)

    @cached_property
    def rules(self) -> DataFrame | None:
        """None unless `min_confidence` was given."""
        return None if self.tables.rules is None else self._with_surprise(self.tables.rules)

    @cached_property
    def links(self) -> DataFrame | None:
        """The frequent steps from one item to another, findings first. None with `links=False`."""
        return None if self.tables.links is None else self._with_surprise(self.tables.links)

    @cached_property
    def findings(self) -> DataFrame:
        """The links that are findings, with `antecedent_label` and `consequent_label`."""
        return self._with_surprise(findings_table(self.tables))

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a folder, on any file system that Spark reads. It is never left half-written."""
        claim_folder(self._spark, path, self.tables.settings, overwrite, self._sources)(self.tables)

    def prepare(
        self, df: Table, *, since: Moment | None = None, until: Moment | None = None
    ) -> PreparedHistories:
        """Read and sort a log as this result's own was, for `predict`, `match` and `explain`."""
        log = as_frame(df, self._spark, self.tables.settings)
        return PreparedHistories(log, self._histories(log, (since, until)))

    @Takes(PredictArguments)
    def predict(self, df: Events, **given: Any) -> DataFrame:
        """Each customer's `top` next items, from a log with the same columns as the one mined.

        Only rows before `as_of` count; by default all do. `new_only` leaves out what the customer
        has bought, `new_category` all of its categories, `due_only` what is outside its usual wait,
        and `exclude` the (customer, item) pairs of earlier offers. `items` lists what is on offer.
        The ranking is fitted on this log, in a few passes that run before this returns.
        """
        # Only those who want a list need load the code behind it.
        from spark_seqpat.offers.predictions import predict
        from spark_seqpat.offers.request import Request

        arguments, settings = PredictArguments.of(given), self.tables.settings
        as_of, exclude = arguments.as_of, arguments.exclude
        arguments.check(self.tables.taxonomy is not None)
        self.tables.require_rules_or_links()
        if as_of is not None:
            if settings.sequence:
                raise UsageError(f"{option('as_of')} needs a time column, and not sequences.")
            self.tables.clock.time_of(as_of, "as_of")
        if exclude is not None:
            exclude = read_offers(as_frame(exclude, self._spark), settings, "exclude")
        with self._histories(df, (None, as_of)) as histories:
            offers: DataFrame = predict(
                self.tables, histories, arguments.only(Request), as_of, exclude
            )
        return offers

    @Takes(MatchArguments)
    def match(
        self, df: Events, patterns: str | Sequence[str] | None = None, **given: Any
    ) -> DataFrame:
        """Return a row for each customer and pattern that they support."""
        names = [patterns] if isinstance(patterns, str) else patterns
        with self._matching(df, names, self._asked(MatchArguments, given)) as (
            histories,
            _,
            wanted,
        ):
            matches: DataFrame = match(histories, wanted)
        return matches

    @Takes(ExplainArguments)
    def explain(self, df: Events, pattern: str, **given: Any) -> Explanation:
        """The baskets of the first `customers` that `match` would list, with the match marked."""
        asked = self._asked(ExplainArguments, given)
        with self._matching(df, [pattern], asked, labelled=True) as found:
            return explain(*found, asked.customers)

    def _asked(self, kind: type[Asked], given: dict[str, Any]) -> Asked:
        """Return the arguments. A constraint that is not given is the result's own."""
        own = self.tables.settings.only(Constraints).as_json()
        return kind.of(own | {name: value for name, value in given.items() if value is not None})

    def _histories(
        self, df: Events, period: Period, labelled: bool = True
    ) -> AbstractContextManager[Histories]:
        """Read a log as this result's own was. Its column of labels may be absent, or unwanted."""
        self.tables.require_customers()
        (events, source) = opened(df, self.tables.settings, self._spark)
        label = self.tables.settings.label
        has_labels = labelled and plain_name(label or "") in map(plain_name, source.columns)
        changes = {"since": period[0], "until": period[1], "label": label if has_labels else None}
        options = Settings.of(self.tables.settings.as_json() | changes)
        return histories_of(events, options, result=self.tables)

    @contextmanager
    def _matching(
        self,
        df: Events,
        names: Sequence[str] | None,
        asked: MatchArguments,
        labelled: bool = False,
    ) -> Iterator[tuple[Histories, Named, Wanted]]:
        """Labels cost time, so they are read only if asked for, or to find an item by its name."""
        named = patterns_of(self.tables) if names is None else found_in(self.tables, names)
        period = period_to_match(self.tables, asked.since, asked.until)
        with self._histories(df, period, labelled or not named) as histories:
            named = named or patterns_in(histories, names or (), self.tables)
            timing = asked.timing(histories.clock.instants)
            yield histories, named, Wanted.of(named, timing, asked.stalled_at)

    def _with_surprise(self, table: pa.Table) -> DataFrame:
        warn_if_overstated(self.tables)
        return to_frame(self._spark, table)

    def __repr__(self) -> str:
        top = self.tables.patterns.slice(0, 10).to_pylist()
        return "\n".join(
            [
                headline(self.tables),
                *(f"{p['freq']:>9,}  {p['pattern']}" for p in top),
                *finding_sentences(self.tables),
            ]
        )

    def _repr_html_(self) -> str:
        return notebook_html(self.tables)


def period_to_match(result: Tables, since: Moment | None, until: Moment | None) -> Period:
    """Return the given period, or else the result's own, in which matches add up to each freq."""
    if since is not None or until is not None:
        return since, until
    own = {"since": result.settings.since, "until": result.settings.until}
    if said := [option(name, bound) for name, bound in own.items() if bound is not None]:
        warn(
            f"Only the result's own period is searched: {' '.join(said)}. "
            f"For another, give {option('since')} or {option('until')}."
        )
    return own["since"], own["until"]


def claim_folder(
    spark: SparkSession,
    path: str | PathLike[str],
    settings: Settings,
    overwrite: bool,
    sources: Sequence[DataFrame],
) -> Callable[[Tables], None]:
    """Check that a result may be saved here, and return the function that saves it.

    The folder must not hold a file that one of the `sources` reads.
    """
    files = (unquote(file) for df in sources for file in engine_of(spark).input_files(df))
    # Asking a remote file system about every file would be slow, and their folders tell as much.
    inputs = {file if file.startswith("file:") else file.rpartition("/")[0] for file in files}
    folder = ResultFolder(Files.of(spark), str(path), settings, overwrite, inputs)
    return lambda tables: folder.save(tables, report_html(tables))


def load(spark: SparkSession, path: str | PathLike[str]) -> Result:
    """Open a saved result."""
    return Result(spark, load_result(Files.of(spark), str(path)))


def diff(old: Result, new: Result) -> DataFrame:
    """The patterns that changed, led by the largest `movement` and by the new findings."""
    return to_frame(new._spark, changes_between(old.tables, new.tables))
