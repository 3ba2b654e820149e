"""The files of a result, in a folder of this machine."""

from __future__ import annotations

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from spark_seqpat.model.errors import InputError
from spark_seqpat.model.manifest import FORMAT_VERSION, Manifest
from spark_seqpat.model.paths import MARKER
from spark_seqpat.model.tables import Tables

MANIFEST = "manifest.json"
REPORT = "report.html"
TABLES = ("patterns", "items", "rules", "taxonomy")


def write_folder(tables: Tables, report: str, folder: Path) -> None:
    for name in TABLES:
        if (table := getattr(tables, name)) is not None:
            (folder / name).mkdir()
            pq.write_table(table, folder / name / "part-00000.parquet", row_group_size=250_000)
    (folder / REPORT).write_text(report, encoding="utf-8")
    text = json.dumps(tables.manifest.as_json(), indent=2, ensure_ascii=False)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")


def read_folder(folder: Path, name: str | None = None) -> Tables:
    """`name` is what messages call the folder, if it is a copy."""
    name = name or str(folder)
    if not (folder / MANIFEST).is_file():
        if (folder / MARKER).exists():
            raise InputError(f"{name} has no {MANIFEST}: its run did not finish. Run it again.")
        raise InputError(f"{name} is not a result: it has no {MANIFEST}.")
    try:
        written = (folder / MANIFEST).read_bytes()
        stored = json.loads(written)
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{name} has format version {stored['format_version']}, and this release reads "
                f"up to {FORMAT_VERSION}. Upgrade spark-seqpat."
            )
        manifest = Manifest.from_json(stored)
        absent = {
            "rules": manifest.rules is None,
            "taxonomy": not manifest.settings.levels,
        }
        tables = {t: pq.read_table(folder / t) for t in TABLES if not absent.get(t)}
        if (
            len(tables["patterns"]) != manifest.patterns
            or (folder / MANIFEST).read_bytes() != written
        ):
            raise InputError(f"{name} does not match its manifest. Is a run replacing it?")
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise InputError(f"{name} is damaged, or not a result: {error!r}.") from None
    return Tables(manifest, **tables)
