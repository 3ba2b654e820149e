"""A result in words, as one HTML page, and as a notebook's output."""
