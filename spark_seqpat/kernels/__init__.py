"""Numba functions over plain arrays, and the array layouts that they share."""
