"""A question from a quiz report has an id like `Week 1 / Q3`. This needs no polars."""

QUIZ_SEPARATOR = " / Q"
