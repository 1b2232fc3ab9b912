"""Logs for training: simulated, reshaped and split."""
