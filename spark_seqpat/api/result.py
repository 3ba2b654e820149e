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
from spark_seqpat.report.provenance import limits_in_words
from spark_seqpat.report.summary import headline, threshold_sentence
from spark_seqpat.results.browse import Filters, browse
from spark_seqpat.results.diff import changes_between
from spark_seqpat.results.folder import ResultFolder, load_result
from spark_seqpat.storage.file_system import Files

Period = tuple[Moment | None, Moment | None]
Asked = TypeVar("Asked", bound=MatchArguments)


class Result:
    """What `mine` found. It holds no Spark resources, and a notebook shows its summary.

    Its tables are `findings`, `patterns`, `links`, `rules` and `items`, and `filter` searches them.
    `predict`, `match` and `explain` apply it to a log, and `spark_seqpat.plot` draws it.
    """

    def __init__(
        self, spark: SparkSession, tables: Tables, sources: Sequence[DataFrame] = ()
    ) -> None:
        self.tables, self._spark, self._sources = tables, spark, sources

    @property
    def manifest(self) -> dict[str, Any]:
        """How the result was made: the settings, the thresholds, the rows used and the passes.

        Example:
            >>> result.manifest["customers"], result.manifest["min_count"]
            (120, 18)
        """
        return self.tables.manifest.as_json()

    @cached_property
    def patterns(self) -> DataFrame:
        """The patterns: those of several steps first, and then the commonest.

        `sequence` is the steps as lists of items, and `freq` the customers, as in MLlib. `support`
        is their share, `pattern` is readable text, and `pattern_id` is the same in every run.

        Example:
            >>> result.patterns.first().sequence
            [['foundation'], ['walls'], ['roof']]
        """
        return to_frame(self._spark, self.tables.patterns)

    @cached_property
    def items(self) -> DataFrame:
        """Each frequent `item`, with its customers as `freq`, and its `label`.

        Example:
            >>> result.items.columns[:3]
            ['item', 'freq', 'label']
        """
        return to_frame(self._spark, self.tables.items)

    @cached_property
    def rules(self) -> DataFrame:
        """Each `antecedent` with a `consequent` that follows it, by falling `confidence`.

        Raises UsageError unless `min_confidence` was given. docs/output.md has all the columns.

        Example:
            >>> result.rules.first().confidence > 0.9
            True
        """
        return self._with_surprise(self.tables.require_rules())

    @cached_property
    def links(self) -> DataFrame:
        """The frequent steps from one item to another, as rules, with the findings first.

        Raises UsageError if the result was mined with `links=False`.

        Example:
            >>> result.links.count() >= result.findings.count()
            True
        """
        return self._with_surprise(self.tables.require_links())

    @cached_property
    def findings(self) -> DataFrame:
        """The links after whose first item clearly more customers start buying the second.

        `antecedent_label` and `consequent_label` name the two items. `new_buyers` started, against
        `expected`, and `surprise` is the ratio. `direction` is "leads to" if the order was shown to
        matter, and otherwise "goes with". docs/findings.md has all the columns.

        Example:
            >>> result.findings.first().direction
            'leads to'
        """
        return self._with_surprise(findings_table(self.tables))

    @Takes(Filters)
    def filter(self, **given: Any) -> DataFrame:
        """Filter and sort the patterns, the rules or the links, as `seqpat show` does.

        An item may be given by its id or its label.

        Args:

        Returns:
            The rows that pass, each with a `sequence`.

        Example:
            >>> result.filter(ends_with="roof", min_length=3).first().pattern
            'foundation → walls → roof'
        """
        rows = browse(self.tables, filters := Filters.of(given))
        is_measured = filters.rules or filters.links
        return self._with_surprise(rows) if is_measured else to_frame(self._spark, rows)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the tables and the report as a folder, which is never left half-written.

        Args:
            path: The folder, on any file system that Spark reads.
            overwrite: Replace a result that is there already.

        Example:
            >>> result.save("my-result", overwrite=True)
        """
        claim_folder(self._spark, path, self.tables.settings, overwrite, self._sources)(self.tables)

    def prepare(
        self, df: Table, *, since: Moment | None = None, until: Moment | None = None
    ) -> PreparedHistories:
        """Read and sort a log as this result's own was, for `predict`, `match` and `explain`.

        Args:
            df: A Spark, pandas or Arrow table with the columns of the log that was mined.
            since: Use rows from this time on.
            until: Use rows up to, but not including, this time.

        Returns:
            The `PreparedHistories`, which go wherever the table would.

        Example:
            >>> with result.prepare(df) as histories:
            ...     result.match(histories, "foundation -> walls -> roof").count()
            47
        """
        log = as_frame(df, self._spark, self.tables.settings)
        return PreparedHistories(log, self._histories(log, (since, until)))

    @Takes(PredictArguments)
    def predict(self, df: Events, **given: Any) -> DataFrame:
        """List each customer's next items. The ranking is fitted on this log before this returns.

        Args:
            df: A table with the columns of the log that was mined, or what `prepare` made of one.

        Returns:
            A row for each `customer` and `rank`, with the `item`, its chance as `score`, and the
            `reason`. docs/weekly-list.md has all the columns.

        Example:
            >>> result.predict(df, top=1, new_only=True).columns[:3]
            ['customer', 'rank', 'item']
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

    @Takes(MatchArguments).keeping_type
    def match(
        self, df: Events, patterns: str | Sequence[str] | None = None, **given: Any
    ) -> DataFrame:
        """Return a row for each customer and pattern that they support.

        A time constraint that is given replaces the result's. The others stay.

        Args:
            df: A table with the columns of the log that was mined, or what `prepare` made of one.
            patterns: Ids, or texts such as "a + b -> c | d" of any items, where `|` means either.
                By default, all of this result's patterns.

        Returns:
            The `customer`, the `pattern` and its id, and the `times` of the steps in the match that
            ends earliest. `begins` differs from `times` only under a window. With `stalled_at`,
            each row also has a `status`: "together" if their last step's basket had the next step's
            items too, "waiting" if the log ends before their time is up, and otherwise "stalled".

        Example:
            >>> rows = result.match(df, "walls -> roof", stalled_at=1, max_gap="30d")
            >>> rows.where("status = 'stalled'").count() > 0
            True
        """
        names = [patterns] if isinstance(patterns, str) else patterns
        asked = self._asked(MatchArguments, given)
        with self._matching(df, names, asked) as (histories, _, wanted):
            matches: DataFrame = match(histories, wanted)
        return matches

    @Takes(ExplainArguments)
    def explain(self, df: Events, pattern: str, **given: Any) -> Explanation:
        """Show the baskets of a few customers whom `match` would list, with the match marked.

        Args:
            df: A table with the columns of the log that was mined, or what `prepare` made of one.
            pattern: An id, or a text such as "a + b -> c | d" of any items.

        Returns:
            An `Explanation`, which prints as `seqpat explain` does.

        Example:
            >>> result.explain(df, "foundation -> walls -> roof", customers=1).freq
            47
        """
        asked = self._asked(ExplainArguments, given)
        with self._matching(df, [pattern], asked, labelled=True) as found:
            return explain(*found, asked.customers)._replace(limits=limits_in_words(asked))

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
                *finding_sentences(self.tables),
                headline(self.tables),
                *filter(None, [threshold_sentence(self.tables)]),
                *(f"{p['freq']:>9,}  {p['pattern']}" for p in top),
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
    """Open a result that this or an earlier version saved.

    Args:
        spark: The session in which its tables are to be DataFrames.
        path: The folder.

    Returns:
        The `Result`.

    Example:
        >>> result.save("my-result", overwrite=True)
        >>> load(spark, "my-result").manifest["customers"]
        120
    """
    return Result(spark, load_result(Files.of(spark), str(path)))


def diff(old: Result, new: Result) -> DataFrame:
    """Compare two results, such as last month's and this month's.

    Args:
        old: The earlier result.
        new: The later one. It must have read its log in the same way, under the same constraints.

    Returns:
        A row for each `pattern` that changed, with the kind of `change`. The largest `movement` and
        the new findings come first. docs/output.md has all the columns.

    Example:
        >>> earlier = mine(df, **columns, min_support="15%", until="2025-07-01")
        >>> diff(earlier, result).columns[:2]
        ['change', 'pattern']
    """
    return to_frame(new._spark, changes_between(old.tables, new.tables))
