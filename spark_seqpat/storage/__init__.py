"""Logs in from files, and results out and back."""
