"""A course's imports, and their undo."""

from typing import Annotated

from fastapi import Path
from pydantic import BaseModel

from app.api.guard import BULK_TURN, CallerDep, CourseDep, course_router
from app.auth.roles import Role
from app.transfer import undoing
from app.transfer.undoing import ListedImport

router = course_router(Role.ADMIN, "import")


class Imports(BaseModel):
    imports: list[ListedImport]


@router.get("/admin/imports", dependencies=[BULK_TURN])
def list_imports(course: CourseDep) -> Imports:
    """The imports that have not been undone, newest first, each with what its undo would take."""
    return Imports(imports=course.database.snapshot(undoing.listed))


@router.delete("/admin/imports/{import_id}", dependencies=[BULK_TURN])
def undo_import(
    caller: CallerDep, import_id: Annotated[str, Path(pattern=r"^[\w-]{1,64}$")]
) -> ListedImport:
    """Take back what an import added and changed. Later answers stay, and nothing is erased."""
    service, key, course = caller
    return undoing.undo(course.database, import_id, service.settings.state_lifetime, key.actor)
