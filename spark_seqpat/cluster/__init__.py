"""Histories on Spark: the sort phase, persisted blocks, and one distributed pass."""
