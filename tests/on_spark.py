"""Reading a log on Spark, and looking at what came of it."""

from in_memory import events_of
from logs import COLUMNS
from spark_seqpat import prepare
from spark_seqpat.engines.frames import to_table
from spark_seqpat.engines.pieces import values_in


def read(log, **options):
    """The sorted (customer, time, item) of a DataFrame, and its skipped rows."""
    options = options if "sequence" in options else COLUMNS | options
    with prepare(log, **options) as p:
        events = events_of(p.histories, buckets_of(p))
        return events, dict(p.histories.census.size.account.skipped)


def buckets_of(prepared):
    pieces = to_table(prepared.histories.store.buckets())
    return [baskets for baskets, _ in values_in(pieces.to_batches())]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
