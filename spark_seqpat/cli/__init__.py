"""The `seqpat` command: the only code that starts Spark or writes to the terminal."""
