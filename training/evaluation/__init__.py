"""How good a model is: evaluation, backtests and benchmarks."""
