"""The `ktserve` command."""
