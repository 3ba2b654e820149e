"""From patterns to action: rules, predictions, matches and comparisons."""
