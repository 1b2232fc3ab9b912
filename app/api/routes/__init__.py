"""A route parses, calls and returns."""
