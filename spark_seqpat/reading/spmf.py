"""SPMF's text format: one history per line, with -1 after each basket and -2 at the end."""

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_seqpat.model.account import Reason
from spark_seqpat.reading.columns import FAULT, FILE, RAW, SPACES

SEQUENCE = "sequence"


def read_spmf(spark: SparkSession, paths: list[str]) -> DataFrame:
    line = F.btrim(F.col("value"), F.lit(SPACES))
    lines = spark.read.text(paths).where((line != "") & ~line.rlike("^[#%@]"))
    # Possessive quantifiers keep Java's matcher from recursing once per item of a long history.
    valid = line.rlike(r"^(?:(?:\d{1,9}+|-1)\s++)*+(?:-2|-1)$")
    baskets = F.split(F.regexp_replace(line, r"(\s*-1)?\s*(-2)?$", ""), r"\s*-1\s*")
    sequence = F.transform(
        baskets, lambda basket: F.array_remove(F.split(basket, r"\s+"), "").cast("array<int>")
    )
    return lines.select(
        F.when(valid, sequence).alias(SEQUENCE),
        F.input_file_name().alias(FILE),
        F.when(~valid, Reason.MALFORMED.value).alias(FAULT),
        line.alias(RAW),
    )
