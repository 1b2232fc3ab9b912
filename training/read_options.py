"""What a user can say of a file that its content does not tell."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"
    YEAR_FIRST = "year-first"


class RowOrder(StrEnum):
    OLDEST_FIRST = "oldest-first"
    NEWEST_FIRST = "newest-first"


class SkillRows(StrEnum):
    MERGE = "merge"
    SEPARATE = "separate"


@dataclass(frozen=True)
class ReadOptions:
    # The file's column for a field. An empty name leaves the field out.
    columns: Mapping[str, str] = field(default_factory=dict)
    timezone: str | None = None
    dates: DateOrder | None = None
    pass_mark: float | None = None
    max_score: float | None = None
    skill_model: str | None = None
    scaffolding: bool = False
    quiz: str | None = None
    sheet: str | None = None
    skip_bad_rows: bool = False
    row_order: RowOrder | None = None
    skill_rows: SkillRows | None = None
    skill_separator: str | None = None
