"""Offline work: read a log, fit, evaluate, export."""
