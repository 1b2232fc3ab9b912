"""Options for reading a file, for what its content leaves open."""

import io
from enum import StrEnum
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import BaseModel, ConfigDict, Field, field_validator

from models.spelling import MAX_ID_LENGTH

Name = Annotated[str, Field(max_length=MAX_ID_LENGTH, pattern=r"^[^\x00]*$")]


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"
    YEAR_FIRST = "year-first"


class RowOrder(StrEnum):
    OLDEST_FIRST = "oldest-first"
    NEWEST_FIRST = "newest-first"


class Rows(StrEnum):
    MERGE = "merge"
    SEPARATE = "separate"


class ReadOptions(BaseModel):
    """The command line's options and the upload's parameters are made from these fields."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    column: list[str] = Field(
        [],
        max_length=32,
        description="The column for a field, as in learner_id=Pupil. A+B joins two, and no name "
        "leaves the field out. Repeatable.",
    )
    learner: Name | None = Field(
        None, description="The learner's id, for one learner's log that has no column for it."
    )
    encoding: Name | None = Field(
        None,
        description="Of text that is not UTF-8 and has no byte-order mark, as in windows-1250.",
    )
    timezone: Name | None = Field(
        None, description="For times that name no zone, as in Europe/Paris. The default is UTC."
    )
    dates: DateOrder | None = Field(None, description="How to read a date like 01/02/03.")
    language: Name | None = Field(
        None, description="That of a month's name which two languages read differently, as in pl."
    )
    row_order: RowOrder | None = Field(
        None, description="How rows with the same time, or with none, are listed."
    )
    skill_rows: Rows | None = Field(
        None, description="Whether rows that differ only in their skill are one answer."
    )
    option_rows: Rows | None = Field(
        None, description="Whether the rows for a question's options are one answer."
    )
    skill_separator: Name | None = Field(None, description="What joins a cell's skills, besides |.")
    pass_mark: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The share of the maximum from which a score is right. The default is 1.",
    )
    max_score: float | None = Field(
        None,
        gt=0,
        allow_inf_nan=False,
        description="The maximum, if no column gives it. The default is 1.",
    )
    skill_model: Name | None = Field(None, description="Which of DataShop's KC models.")
    scaffolding: bool = Field(False, description="Keep ASSISTments' scaffolding problems.")
    quiz: Name | None = Field(None, description="A quiz's name. The default is the file's.")
    sheet: Name | None = Field(None, description="Which sheet of a workbook.")
    skip_bad_rows: bool = Field(False, description="Leave out rows with a bad cell, and go on.")

    @property
    def columns(self) -> dict[str, str]:
        """The file's column for a field. An empty name leaves the field out."""
        pairs = (text.partition("=") for text in self.column)
        return {field.strip(): name.strip() for field, _, name in pairs}

    @field_validator("column")
    @classmethod
    def _are_pairs(cls, texts: list[str]) -> list[str]:
        if not all("=" in text for text in texts):
            raise ValueError("Give FIELD=NAME, such as learner_id=Pupil")
        return texts

    @field_validator("encoding")
    @classmethod
    def _is_a_text_encoding(cls, name: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), name or "utf-8", "replace").read()
        except (LookupError, UnicodeError):
            raise ValueError(f"Give an encoding such as windows-1250, and not {name!r}") from None
        return name

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str | None) -> str | None:
        if name is not None and name not in available_timezones():
            raise ValueError(f"Give a zone such as Europe/Paris, and not {name!r}")
        return name
