"""What the cells of a log mean: ids, lists and times. Each distinct value is read once."""
