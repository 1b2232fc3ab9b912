"""SQL: the log, the catalogue, the model registry, jobs and keys."""
