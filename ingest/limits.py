"""Limits on one answer or question, the same over HTTP and in files."""

from datetime import UTC, datetime, timedelta

MAX_SKILLS_PER_QUESTION = 32
MAX_OPTIONS = 1000
MAX_TEXT_LENGTH = 20_000
MAX_METADATA_BYTES = 2048
# Ten years, as a quiz may be left open for a whole course.
MAX_DURATION_SECONDS = 10 * 365 * 86_400
EARLIEST_TIME = datetime(1970, 1, 1, tzinfo=UTC)
# An answer from the future would make each later one late, until the clock caught up.
MAX_TIME_AHEAD = timedelta(hours=24)
