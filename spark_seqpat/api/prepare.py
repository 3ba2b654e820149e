"""`prepare`, and the one way in which every function of the API comes by its histories."""

from __future__ import annotations

import atexit
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any, TypeAlias

from pyspark.sql import DataFrame, SparkSession

from spark_seqpat.api.arguments import PrepareArguments, Takes
from spark_seqpat.api.conversions import Table, as_frame
from spark_seqpat.columns.side_tables import read_taxonomy
from spark_seqpat.engines.engine import SPARK_ERRORS, lack_of_memory
from spark_seqpat.engines.session import check_executors
from spark_seqpat.histories.seam import Histories
from spark_seqpat.model.account import counted
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.naming import option
from spark_seqpat.model.options import Bears, Options
from spark_seqpat.model.reading_options import Extras, ReadingOptions
from spark_seqpat.model.result_tables import Tables
from spark_seqpat.sorting.sort_phase import sort_phase

Events: TypeAlias = "Table | PreparedHistories"
_NO_EXTRAS = Extras()


class PreparedHistories:
    """A log that has been read and sorted, and is kept on the executors.

    `mine`, `count`, `evaluate`, `Result.predict` and `Result.match` take it in place of a
    DataFrame. Use it in a `with` block, or call `unpersist` when you are done.
    """

    def __init__(
        self,
        source: DataFrame,
        kept: AbstractContextManager[Histories],
        extras: Extras = _NO_EXTRAS,
    ) -> None:
        self.source, self.extras, self._release = source, extras, ExitStack()
        self.histories = self._release.enter_context(kept)
        atexit.register(self._release_at_exit)

    def unpersist(self) -> None:
        """Free the executors' memory. The histories cannot be used afterwards.

        Example:
            >>> histories = prepare(df, **columns)
            >>> histories.unpersist()
        """
        atexit.unregister(self._release_at_exit)
        self._release.close()

    def _release_at_exit(self) -> None:
        """Drop any scratch table, which would outlast the program, unless the session has ended."""
        with suppress(Exception):
            self._release.close()

    def __enter__(self) -> PreparedHistories:
        return self

    def __exit__(self, *_: object) -> None:
        self.unpersist()

    def __repr__(self) -> str:
        size = self.histories.census.size
        return (
            f"Prepared histories of {counted(size.customers, 'customer')}, "
            f"from {size.account.used:,} of {counted(size.account.read, 'row')}."
        )


@Takes(PrepareArguments)
def prepare(df: Table, **given: Any) -> PreparedHistories:
    """Read and sort a log once, so that many analyses can share it.

    A later call may ask for a narrower period than `since` and `until`, but not for a wider one.

    Args:
        df: A Spark, pandas or Arrow table of events.

    Returns:
        The `PreparedHistories`, which go wherever the table would.

    Example:
        >>> with prepare(df, customer="customer", time="date", item="product") as histories:
        ...     loose = mine(histories, min_support=0.3, links=False)
        ...     tight = mine(histories, min_support=0.1, max_gap="30d", links=False)
    """
    arguments = PrepareArguments.of(given)
    log = as_frame(df, options=arguments)
    options, extras = arguments.only(ReadingOptions), arguments.only(Extras)
    return PreparedHistories(log, histories_of(log, options, arguments.taxonomy, extras), extras)


def opened(
    events: Events, options: Options, spark: SparkSession | None = None
) -> tuple[DataFrame | PreparedHistories, DataFrame]:
    """Return the events with any table made a Spark DataFrame, and the DataFrame behind them."""
    if isinstance(events, PreparedHistories):
        return events, events.source
    return (df := as_frame(events, spark, options)), df


def with_reading_of(events: Events, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the given keywords, and for the rest those that prepared histories were read with."""
    given = {name: value for name, value in given.items() if value is not None}
    if not isinstance(events, PreparedHistories):
        return given
    reading = events.histories.options.only(ReadingOptions).as_json()
    asked = ReadingOptions.of({name: given.get(name, value) for name, value in reading.items()})
    # The period may differ. `Histories.within` refuses one that is wider.
    period = {name: given[name] for name in ReadingOptions.names(Bears.PERIOD) if name in given}
    fixed = [name for name in reading if name not in period]
    _require_same(events.histories.options, asked, fixed, "this call has")
    return given | reading | period


@contextmanager
def histories_of(
    events: DataFrame | PreparedHistories,
    options: ReadingOptions,
    products: Table | None = None,
    extras: Extras = _NO_EXTRAS,
    result: Tables | None = None,
) -> Iterator[Histories]:
    """Yield the events as histories. A DataFrame is sorted here, and released afterwards.

    `products` is the table of a taxonomy. If a stored `result` is being applied, the log is seen
    with that result's kind of times, and with its taxonomy unless there are `products`.
    """
    spark, taxonomy = opened(events, options)[1].sparkSession, result and result.taxonomy
    check_executors(spark)
    if products is not None or not (result or isinstance(events, PreparedHistories)):
        options.check_taxonomy(given=products is not None)
    if products is not None:
        taxonomy = read_taxonomy(as_frame(products, spark), options)
    with _naming_memory(), ExitStack() as release:
        if isinstance(events, PreparedHistories):
            histories, wanted = events.histories, [n for n, v in extras.as_json().items() if v]
            _require_same(events.extras, extras, wanted, "this call has")
            if result:
                names = ReadingOptions.names(Bears.EVENTS)
                _require_same(histories.options, result.settings, names, "the result with")
            if products is not None and taxonomy != histories.view.taxonomy:
                raise UsageError(f"The histories were prepared with another {option('taxonomy')}.")
        else:
            sort = sort_phase(events, options, extras, taxonomy, result.clock if result else None)
            histories = release.enter_context(sort)
        if result and products is None:
            histories = histories.for_result(result.clock, taxonomy)
        if options.needs_dates:
            histories = histories.with_dates()
        narrowed = histories.within(options.since, options.until)
        if narrowed is not histories:
            narrowed.census.size.account.require_rows()
        yield narrowed


@contextmanager
def _naming_memory() -> Iterator[None]:
    try:
        yield
    except SPARK_ERRORS as error:
        if lack := lack_of_memory(error):
            raise lack from error
        raise


def _require_same(prepared: Options, other: Options, names: Iterable[str], whose: str) -> None:
    for name in prepared.differing(other, names):
        values = getattr(prepared, name), getattr(other, name)
        had, has = (option(name, value) if value else f"no {option(name)}" for value in values)
        raise UsageError(
            f"The histories were prepared with {had}, and {whose} {has}. "
            "Prepare them again, or give the DataFrame."
        )
