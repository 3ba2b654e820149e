"""What is asked of histories: patterns, rules, matches, predictions and their backtest."""
