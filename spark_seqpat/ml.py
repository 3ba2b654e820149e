"""Patterns as features in a Spark ML pipeline. Start with `PatternFeatures`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.ml import Estimator, Model
from pyspark.ml.linalg import VectorUDT
from pyspark.ml.param import Param, Params
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.naming import refuse_unknown
from spark_seqpat.model.options import plain

__all__ = ["PatternFeatures", "PatternFeaturesModel"]

# Labels are compared as classes. A column with more values than this is taken to be a mistake.
MOST_LABELS = 100


def _param(name: str, meaning: str, convert: Callable[[Any], Any] = plain) -> Param[Any]:
    return Param(Params._dummy(), name, meaning, convert)


def _checked(options: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords as JSON can hold them, so that the stage can be saved."""
    if "taxonomy" in options:
        raise UsageError("A stage cannot save a taxonomy. Join it to the events instead.")
    if options.keys() & {"since", "until"}:
        raise UsageError(
            "A stage takes no since or until, which would also cut off the events that it is "
            "applied to later. Filter the events before the pipeline."
        )
    return {name: plain(value) for name, value in options.items()}


class _Stage(Params):
    """The parameters that the estimator and its model share."""

    customerCol = _param("customerCol", "The column that says who bought.")
    timeCol = _param("timeCol", "The column that says when.")
    itemCol = _param("itemCol", "The column that says what.")
    labelCol = _param("labelCol", "A column of classes that is constant within a customer.")
    outputCol = _param("outputCol", "The column of vectors to add.")
    minSupport = _param("minSupport", "The share of customers that a pattern needs.")
    numFeatures = _param("numFeatures", "The most patterns to keep.")
    options = _param("options", "Further keywords of spark_seqpat.mine, as a dict.", _checked)

    def __init__(self, **given: Any) -> None:
        super().__init__()
        refuse_unknown(given, [param.name for param in self.params], "parameter")
        self._setDefault(outputCol="features", numFeatures=500, options={})
        self._set(**{name: value for name, value in given.items() if value is not None})

    def _get(self, name: str) -> Any:
        return self.getOrDefault(name) if self.isDefined(name) else None

    def _keywords(self) -> dict[str, Any]:
        """Return the keywords of `mine`."""
        columns = {role: self._get(f"{role}Col") for role in ("customer", "time", "item")}
        if missing := [f"{role}Col" for role, name in columns.items() if not name]:
            raise UsageError(f"Name the columns: {', '.join(missing)} missing.")
        defaults = {"min_support": self._get("minSupport"), "links": False}
        return defaults | dict(self._get("options")) | columns


class PatternFeatures(
    _Stage, Estimator["PatternFeaturesModel"], DefaultParamsReadable[Any], DefaultParamsWritable
):
    """Mines patterns from events, and turns each customer into a 0/1 vector of those they have.

    In a `CrossValidator`, set `foldCol` to a column that is constant within a customer. Its random
    folds would otherwise cut each history apart.

    Args:
        customerCol: The column that says who bought.
        timeCol: The column that says when.
        itemCol: The column that says what.
        labelCol: A column of classes that is constant within a customer. It is passed on, and the
            patterns kept are those that best tell the classes apart. Without it they are the
            commonest.
        outputCol: The column of vectors to add. Default: "features".
        minSupport: The share of customers that a pattern needs. By default one is chosen.
        numFeatures: The most patterns to keep. Default: 500.
        options: Further keywords of `spark_seqpat.mine`, such as `{"max_gap": "30d"}`.

    Example:
        >>> stage = PatternFeatures(
        ...     customerCol="customer", timeCol="date", itemCol="product", numFeatures=20
        ... )
        >>> model = stage.fit(df)
        >>> model.transform(df).columns, len(model.patterns)
        (['customer', 'features'], 20)
    """

    def _fit(self, dataset: DataFrame) -> PatternFeaturesModel:
        # The executors import this module too, and need none of the driver's libraries.
        from spark_seqpat.api.feature_steps import choose_patterns

        label, most = self._get("labelCol"), self._get("numFeatures")
        if type(most) is not int or most < 1:
            raise UsageError(f"numFeatures is a whole number from 1 up; got {most!r}.")
        chosen = choose_patterns(dataset, self._keywords(), label, most, MOST_LABELS)
        return self._copyValues(PatternFeaturesModel(chosen=chosen))


class PatternFeaturesModel(_Stage, Model, DefaultParamsReadable[Any], DefaultParamsWritable):
    """What `PatternFeatures.fit` returns.

    `transform(events)` gives one row for each customer who has a usable event. It has the customer,
    the label if the events have one, and a sparse vector with a 1 for each pattern that they have.
    """

    chosen = _param("chosen", "Each kept pattern's text and sequence, in the order of the vector.")

    @property
    def patterns(self) -> list[str]:
        """The text of the pattern that each place of the vector stands for."""
        return [text for text, _ in self._get("chosen")]

    def _transform(self, dataset: DataFrame) -> DataFrame:
        from spark_seqpat.api.feature_steps import patterns_had

        customer, label, output = map(self._get, ("customerCol", "labelCol", "outputCol"))
        label = label if label in dataset.columns else None
        sequences = [sequence for _, sequence in self._get("chosen")]
        rows = patterns_had(dataset, self._keywords(), label, sequences)
        kept = {"customer": customer, **({"label": label} if label else {})}
        types = dict(dataset.dtypes)
        rows = rows.select(
            *(
                F.col(ours).cast(types.get(name, "string")).alias(name)
                for ours, name in kept.items()
            ),
            F.col("places").alias(output),
        )
        schema = T.StructType([*rows.schema.fields[:-1], T.StructField(output, VectorUDT())])
        return rows.mapInArrow(partial(_as_vectors, len(sequences)), schema)


def _as_vectors(size: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Turn the last column from lists of places into the struct in which Spark holds a vector."""
    for batch in batches:
        places, rows = batch.columns[-1], len(batch)
        parts = {
            "type": pa.array(np.zeros(rows, np.int8)),  # 0 means sparse
            "size": pa.array(np.full(rows, size, np.int32)),
            "indices": places,
            "values": pa.ListArray.from_arrays(places.offsets, np.ones(len(places.values))),
        }
        vectors = pa.StructArray.from_arrays([*parts.values()], [*parts])
        yield pa.record_batch([*batch.columns[:-1], vectors], batch.schema.names)
