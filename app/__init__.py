"""The service: HTTP, tracing, storage, jobs and the command line."""
