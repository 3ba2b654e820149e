"""Starts the Python workers of a session on one machine, with their imports done.

Spark forks its workers from one process, and this module is that process. With Spark's own, each
worker would compile PySpark from an archive, and load pandas and Arrow for itself. That adds
seconds to a small job.
"""

import gc
import sys
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    # Spark's zipped copies of PySpark and Py4J have no bytecode. They are skipped if this Python
    # has the very same PySpark installed, as it has when that is where they come from.
    zipped = [path for path in sys.path if path.endswith(("pyspark.zip", "-src.zip"))]
    if all(str(Path(path, "../../../..").resolve()) in sys.path for path in zipped):
        sys.path[:] = [path for path in sys.path if path not in zipped]
    import_module("pandas")
    import_module("spark_seqpat.sorting.spark_steps")
    # Numba takes a third of a second to set itself up, at the first call of any kernel.
    import_module("spark_seqpat.kernels.grouping").grouped(import_module("numpy").zeros(1), 1)
    gc.freeze()
    import_module("pyspark.daemon").manager()
