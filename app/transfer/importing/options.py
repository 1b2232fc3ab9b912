"""The options of an import, for the command and the upload alike."""

from collections.abc import Sequence
from enum import StrEnum

from pydantic import Field

from ingest.read_options import ReadOptions
from models.errors import UserError


class Overlap(StrEnum):
    SAME = "same"
    NEW = "new"


class OverlapError(UserError):
    def __init__(self, lines: Sequence[int], likeness: str) -> None:
        super().__init__(
            f"Rows that may be stored already: {len(lines):,}, the first on line {min(lines)}. "
            f"{likeness} Nothing was stored. Run the import again with\n"
            "  --overlap same   if the file repeats stored answers (an overlapping export), or\n"
            "  --overlap new    if these are further answers (another term's file)."
        )


class ImportOptions(ReadOptions):
    overlap: Overlap | None = Field(
        None,
        description="Whether rows that cannot be told from stored answers are the same answers or "
        "new ones. The same answer takes the file's result. The import asks when it needs this.",
    )
    names: bool = Field(
        False, description="Also store the file's names, for learners who have none."
    )
    restore_erased: bool = Field(
        False, description="Also store erased answers, for learners who were erased by mistake."
    )
    dry_run: bool = Field(False, description="Say what would be imported, and store nothing.")
