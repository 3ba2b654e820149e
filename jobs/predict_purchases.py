"""`seqpat predict` for spark-submit. Spark's options go before this file's name, and ours after."""

import sys

from spark_seqpat.cli.main import main

if __name__ == "__main__":
    main(["predict", *sys.argv[1:]])
