"""Numba functions over plain arrays, each with the Python that feeds it."""
