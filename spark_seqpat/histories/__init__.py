"""Customers' histories: the steps of the sort phase, and the seam that all analyses work on."""
