"""Refuses a quiz whose questions are stored under other ids, since its answers would double."""

from app.storage.catalogue import question_rows
from app.storage.connection.course import CourseDatabase
from ingest.problems import listed, quoted
from ingest.reading import Reading
from models.errors import UserError
from models.spelling import canonical


def check_ids(database: CourseDatabase, reading: Reading) -> None:
    if not reading.report.former_ids:
        return
    texts = dict(reading.questions.select("question_id", "text").iter_rows())
    former = set(map(canonical, reading.report.former_ids))
    stored = database.read(question_rows.read, [*former, *texts]).values()
    answered = sorted(row for row in stored if row.answered)
    if old := [row.question_id for row in answered if row.question_id in former and not row.void]:
        raise UserError(
            f"An earlier release named questions after this file's columns: {listed(old, 200)}. "
            "Their answers would count twice, so nothing was stored. Void each, and then import "
            "again every file that had them. The command is `ktserve question void ID`."
        )
    places = {text: question_id for question_id, text in texts.items()}
    for row in answered:
        if row.text and row.text in places and row.text != texts.get(row.question_id, row.text):
            raise UserError(
                f"{quoted(row.text)} is stored as {quoted(row.question_id)}, but is "
                f"{quoted(places[row.text])} in this file, so nothing was stored. Give the file a "
                "new name with --quiz. If it repeats stored attempts, first undo their import, or "
                "void each of the stored quiz's questions. The command is `ktserve question "
                "void ID`."
            )
