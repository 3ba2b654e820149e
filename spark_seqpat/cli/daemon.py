"""Starts the Python workers of the command's own local session, with their imports done.

Spark forks its workers from one process, and this module is that process. With Spark's own, each
worker would compile PySpark from an archive, and load pandas and Arrow for itself. That adds
seconds to a small job.
"""

import gc
import sys
from importlib import import_module

if __name__ == "__main__":
    # Skip Spark's zipped copies of PySpark and Py4J. This is the driver's own Python, which has the
    # same PySpark installed and already compiled.
    sys.path[:] = [path for path in sys.path if not path.endswith(("pyspark.zip", "-src.zip"))]
    import_module("pandas")
    import_module("spark_seqpat.sorting.spark_steps")
    # Numba takes a third of a second to set itself up, at the first call of any kernel.
    import_module("spark_seqpat.kernels.grouping").grouped(import_module("numpy").zeros(1), 1)
    gc.freeze()
    import_module("pyspark.daemon").manager()
