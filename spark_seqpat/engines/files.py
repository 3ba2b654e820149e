"""Any file system that Spark reads. This is the only module that talks to the JVM directly."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, NamedTuple, cast

import pyarrow as pa
from pyspark.sql import SparkSession

from spark_seqpat.engines.session import require_classic
from spark_seqpat.model.paths import local_path, shown

# Compressed in a framing of Hadoop's own, which Arrow does not read.
_HADOOP_CODECS = (".deflate", ".lz4", ".snappy")


class Entry(NamedTuple):
    """`path` is fully qualified, as in file:/data/log.csv."""

    path: str
    is_folder: bool
    size: int

    @property
    def name(self) -> str:
        return self.path.rsplit("/", 1)[-1]


class Files:
    def __init__(self, spark: SparkSession) -> None:
        require_classic(spark)
        jvm = self._jvm = cast(Any, spark.sparkContext._jvm)
        state: Any = spark._jsparkSession.sessionState()
        self._conf = state.newHadoopConf()
        self._path: Any = jvm.org.apache.hadoop.fs.Path
        self._to_bytes: Any = jvm.org.apache.commons.io.IOUtils.toByteArray
        self._bounded: Any = jvm.org.apache.commons.io.input.BoundedInputStream
        self._systems: dict[str, Any] = {}
        self._codecs = jvm.org.apache.hadoop.io.compress.CompressionCodecFactory(self._conf)
        self.split_size: int = state.conf().filesMaxPartitionBytes()

    def qualified(self, path: str) -> str:
        """The full name, with local links resolved so that two names of one place are equal."""
        system, place = self._open(path)
        full: str = system.makeQualified(place).toString()
        return f"file:{local_path(full).resolve()}" if full.startswith("file:") else full

    def entry(self, path: str) -> Entry | None:
        system, place = self._open(path)
        return _entry(system.getFileStatus(place)) if system.exists(place) else None

    def matching(self, pattern: str) -> list[Entry]:
        system, place = self._open(pattern)
        return [_entry(status) for status in system.globStatus(place) or ()]

    def children(self, folder: str) -> list[Entry]:
        # A call into the JVM takes longer than looking at a local file, and there may be thousands.
        if folder.startswith("file:"):
            return sorted(map(_local_entry, local_path(folder).iterdir()))
        system, place = self._open(folder)
        return sorted(_entry(status) for status in system.listStatus(place))

    def head(self, path: str, size: int) -> bytes:
        """The first bytes of a file's content, decompressed as Spark would."""
        if path.startswith("file:") and not path.endswith(_HADOOP_CODECS):
            with pa.input_stream(local_path(path)) as file:
                return bytes(file.read(size))
        system, place = self._open(path)
        stream = system.open(place)
        try:
            if path.endswith(".zst"):
                # Hadoop's own codec needs a native library.
                stream = self._jvm.com.github.luben.zstd.ZstdInputStream(stream)
            elif codec := self._codecs.getCodec(place):
                stream = codec.createInputStream(stream)
            return bytes(self._to_bytes(self._bounded(stream, size)))
        finally:
            stream.close()

    def tail(self, entry: Entry, size: int) -> bytes:
        """The last bytes of a file as it is stored."""
        if entry.path.startswith("file:"):
            with local_path(entry.path).open("rb") as file:
                file.seek(max(0, entry.size - size))
                return file.read()
        system, place = self._open(entry.path)
        stream = system.open(place)
        try:
            stream.seek(max(0, entry.size - size))
            return bytes(self._to_bytes(stream))
        finally:
            stream.close()

    def knows_charset(self, name: str) -> bool:
        return bool(self._jvm.java.nio.charset.Charset.isSupported(name))

    def upload(self, local: Path, path: str) -> None:
        system, place = self._open(path)
        system.copyFromLocalFile(False, True, self._path(str(local)), place)

    def download(self, path: str, local: Path) -> None:
        system, place = self._open(path)
        system.copyToLocalFile(False, place, self._path(str(local)), True)

    def touch(self, path: str) -> None:
        """Create an empty file, and the folders above it."""
        system, place = self._open(path)
        system.create(place, True).close()

    def move(self, source: str, target: str) -> None:
        system, place = self._open(source)
        if not system.rename(place, self._path(target)):
            raise OSError(f"could not move {shown(source)} to {shown(target)}")

    def delete(self, path: str) -> None:
        system, place = self._open(path)
        if not system.delete(place, True) and system.exists(place):
            raise OSError(f"could not delete {shown(path)}")

    def _open(self, path: str) -> tuple[Any, Any]:
        place = self._path(path)
        root = re.match(r"([A-Za-z][\w+.-]+:(//[^/]*)?)?", path)
        key = root[0] if root else ""
        if key not in self._systems:
            system = place.getFileSystem(self._conf)
            # The plain local system would leave a hidden checksum file beside each of ours.
            is_local = system.getUri().getScheme() == "file"
            self._systems[key] = system.getRawFileSystem() if is_local else system
        return self._systems[key], place


def _entry(status: Any) -> Entry:
    return Entry(status.getPath().toString(), status.isDirectory(), status.getLen())


def _local_entry(path: Path) -> Entry:
    return Entry(f"file:{path}", path.is_dir(), path.stat().st_size if path.exists() else 0)
