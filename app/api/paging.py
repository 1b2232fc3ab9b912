"""Pages of the catalogue."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from app.answers.fields import TextId
from app.api.bodies import to_json
from app.storage.catalogue import questions
from app.storage.connection.course import CourseDatabase
from tutoring.entries import StoredQuestion

DEFAULT_PAGE = 1000
MAX_PAGE = 100_000
MAX_FILTER_SKILLS = 200

NextCursor = Annotated[
    str | None,
    Field(description="Pass it as `cursor` for the next page; null on the last.", examples=[None]),
]


class CatalogueQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    skill: list[TextId] = Field(
        default_factory=list,
        max_length=MAX_FILTER_SKILLS,
        description="Only questions with any of these skills.",
    )
    limit: int = Field(DEFAULT_PAGE, ge=1, le=MAX_PAGE, description="Questions on a page.")
    cursor: str | None = Field(
        None, pattern=r"^[0-9]{1,18}$", description="`next_cursor` of the page before."
    )

    def read(
        self, database: CourseDatabase, after: int, size: int, *, with_text: bool, **filters: Any
    ) -> tuple[list[StoredQuestion], int | None]:
        """The questions after a position and, if more follow, the position of the last."""
        found = database.read(
            questions.page, self.skill, after, size + 1, with_text=with_text, **filters
        )
        return found[:size], found[size - 1].position if len(found) > size else None

    def pieces(
        self,
        show: Callable[[int, int], tuple[bytes | bytearray, int | None]],
        size: int,
        opening: dict[str, object],
        name: str,
    ) -> Iterator[tuple[bytes, bool]]:
        """The page as a JSON object, `size` questions a piece, and whether more pieces follow.

        `show` is `read`, with the questions as a JSON array. The object has the fields of
        `opening`, the list `name`, and `next_cursor`.
        """
        after, left = int(self.cursor or 0), self.limit
        before = to_json(opening | {name: []}).removesuffix(b"]}")
        while True:
            array, last = show(after, min(size, left))
            # The questions that were to follow may have been deleted meanwhile.
            piece = before.removesuffix(b",") if array == b"[]" else before, memoryview(array)[1:-1]
            left -= size
            if last is None or left <= 0:
                cursor = None if last is None else str(last)
                yield b"".join([*piece, b'],"next_cursor":', to_json(cursor), b"}"]), False
                return
            yield b"".join(piece), True
            before, after = b",", last
