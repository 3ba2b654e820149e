"""Spark: the sort phase, stored histories, distributed passes and file systems."""
