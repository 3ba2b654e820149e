"""Large logs with the shape of real ones, built from the public data.

An enlarged log has every customer N times under new ids. Each copy lacks a random tenth of its rows
and is a few seconds later. All columns are kept, and the files are in time order, as real logs are.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq

from bench.workloads import Places
from spark_seqpat.kernels.grouping import numbered

ROWS_PER_FILE = 2_000_000
COLUMNS = {
    "Retail": ("CustomerID", "InvoiceDate"),
    "Journey": ("household_id", "transaction_timestamp"),
}


class Enlarged(NamedTuple):
    data: str
    copies: int
    file_format: str = "parquet"
    by_product: bool = False  # whether the rows are clustered by item, as in many warehouses

    def folder(self, places: Places) -> Path:
        """Return where the log is. It is built at first use."""
        files = self._clustered(places) if self.by_product else self._files(places)
        return built(places.out / "-".join(map(str, self)), self.file_format, files)

    def _clustered(self, places: Places) -> Iterator[pa.Table]:
        """Yield the same rows in the order of their items, so that no basket's are adjacent."""
        log = pq.read_table(self._replace(by_product=False).folder(places))
        order = np.argsort(numbered(log["StockCode"])[0].astype(np.int16), kind="stable")
        log = log.combine_chunks()
        for first in range(0, len(log), ROWS_PER_FILE):
            yield log.take(order[first : first + ROWS_PER_FILE])

    def _files(self, places: Places) -> Iterator[pa.Table]:
        customer, time = COLUMNS[self.data]
        log, random = original(places, self.data).sort_by(time), np.random.default_rng(0)
        step = max(1, round(ROWS_PER_FILE / self.copies / 0.9))
        for first in range(0, len(log), step):
            part = log.slice(first, step)
            copy, row = np.nonzero(random.random((self.copies, len(part))) >= 0.1)
            rows = part.take(row)
            ids = pc.add(rows[customer], copy * 100_000)
            times = pc.add(rows[time], pa.array(copy % 60, pa.duration("s")))
            order = pc.sort_indices(times)
            for name, column in (customer, ids), (time, times):
                rows = rows.set_column(rows.column_names.index(name), name, column)
            yield rows.take(order)


def built(folder: Path, file_format: str, files: Iterable[pa.Table]) -> Path:
    """Write each table as a file of the folder, unless an earlier run has. Return the folder."""
    if not (folder / "_SUCCESS").exists():
        folder.mkdir(exist_ok=True)
        for number, rows in enumerate(files):
            path = folder / f"part-{number:05}.{file_format}"
            if file_format == "csv":
                rows.to_pandas(integer_object_nulls=True).to_csv(path, index=False)
            else:
                pq.write_table(rows, path, row_group_size=500_000)
        (folder / "_SUCCESS").touch()
    return folder


def original(places: Places, data: str) -> pa.Table:
    if data == "Journey":
        return pq.read_table(places.journey / "transactions.parquet").replace_schema_metadata()
    kinds = dict.fromkeys(["InvoiceNo", "StockCode", "Description"], pa.string())
    kinds |= {"InvoiceDate": pa.timestamp("us"), "CustomerID": pa.float64()}
    options = csv.ConvertOptions(column_types=kinds)
    files = sorted((places.data / "online_retail").glob("*.csv"))
    rows = pa.concat_tables(csv.read_csv(file, convert_options=options) for file in files)
    place = rows.column_names.index("CustomerID")
    return rows.set_column(place, "CustomerID", rows["CustomerID"].cast(pa.int64()))
