"""The HTML reports of a backtest and a benchmark: one file each, which needs no other."""
