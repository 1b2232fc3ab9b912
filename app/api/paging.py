"""Pages of the catalogue."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from app.fields import TextId
from app.storage import questions
from app.storage.database import Database
from app.storage.questions import StoredQuestion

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

    def page(self, database: Database) -> tuple[list[StoredQuestion], str | None]:
        found = database.read(questions.page, self.skill, int(self.cursor or 0), self.limit + 1)
        page = found[: self.limit]
        return page, str(page[-1].position) if len(found) > self.limit else None
