"""Ways to choose the next question. Each is a search over one `Turn`, and stores nothing."""
