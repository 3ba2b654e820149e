"""Tuning Spark's Python worker from within, so that it needs no setting on any cluster.

A worker serves only this application. Nothing here changes what its other functions compute.
"""

import ctypes
import gc
import sys
from functools import cache
from zipimport import zipimporter

import pyarrow as pa

# The numbers of two settings of glibc's `mallopt`, each with its value in bytes.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = (-1, 256 << 20), (-3, 32 << 20)


@cache
def keep_freed_memory() -> None:
    """Make this worker keep up to 256 MB of the memory that it frees. Call it as a task starts.

    Otherwise each new array gets fresh pages from the system, and pays for their page faults.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(*_TRIM_THRESHOLD)
        mallopt(*_MMAP_THRESHOLD)
        pa.set_memory_pool(pa.system_memory_pool())


def speed_up_worker(after: object) -> None:
    """Make the worker's later tasks cheaper.

    Call this in every task, once the task has loaded what it needs. `after` names the kind of task.
    """
    _freeze(after)
    _forget_zip_importers()


@cache
def _freeze(after: object) -> None:
    """Exempt what a worker has loaded so far from garbage collection, once per kind of task.

    Spark's worker collects garbage after every task. Scanning the objects of Numba and pandas then
    takes longer than a small pass itself.
    """
    gc.collect()
    gc.freeze()


def _forget_zip_importers() -> None:
    """Drop the cached importers of zip archives. Python makes them again if an import needs them.

    Before every task, Spark 3.5 invalidates the import caches. Each importer then reads the whole
    index of its archive again, and there is one for every subpackage of pyspark.zip.
    """
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimporter):
            del sys.path_importer_cache[path]
