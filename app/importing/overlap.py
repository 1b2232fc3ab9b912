"""What an operator can say of rows that cannot be told from stored answers."""

from enum import StrEnum

from models.errors import UserError


class Overlap(StrEnum):
    SAME = "same"
    NEW = "new"


class OverlapError(UserError):
    def __init__(self, rows: int, first_line: int, *, erased: bool = False) -> None:
        like = " and question of an erased" if erased else ", question and result of a stored"
        super().__init__(
            f"Rows that may be stored already: {rows:,}, the first on line {first_line}. Each has "
            f"the learner{like} answer, and no event id or time tells "
            "whether it is that answer. Nothing was stored. Run the import again with\n"
            "  --overlap same   if the file repeats stored answers (an overlapping export), or\n"
            "  --overlap new    if these are further answers (another term's file)."
        )
