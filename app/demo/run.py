"""Two simulated courses, a model trained on the first, and the service that serves them."""

import os
import sys
import webbrowser
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from urllib.parse import quote

import polars as pl

from app.cli.common import console
from app.cli.progress import training_progress
from app.demo.course import Course, databases, mathematics
from app.demo.stream import streaming
from app.registry.bundles import Bundles
from app.server import check_port, run_server
from app.settings import Settings
from app.storage.catalogue import questions, skills
from app.storage.connection.course import CourseDatabase
from app.storage.connection.database import Database
from app.storage.connection.migrate import open_database
from app.storage.control import courses, keys
from app.storage.log import groups, names
from app.transfer.importing.file import store
from ingest.files import read_file
from ingest.log import Log
from training.extra import check_train_extra

_HOST = "127.0.0.1"


def run_demo(folder: Path, port: int) -> None:
    check_train_extra()
    check_port(_HOST, port)
    # The demo must not reach a real database or cache that the environment may name.
    for name in [name for name in os.environ if name.upper().startswith("KTSERVE_")]:
        if name.upper() not in ("KTSERVE_DEVICE", "KTSERVE_ADMIN_KEY"):
            del os.environ[name]
    os.environ["KTSERVE_DATA_DIR"] = str(folder)
    key = os.environ["KTSERVE_ADMIN_KEY"] = os.environ.get("KTSERVE_ADMIN_KEY") or keys.generate()
    settings = Settings()

    main, second = mathematics(), databases()
    with closing(open_database(settings)) as shared:
        database, term = _load(shared, main, settings)
        _load(shared, second, settings)  # It stays on `starter`, so that the demo starts soon.
        _train(database, term, settings)
    url = f"http://{_HOST}:{port}"
    print(_requests(url, key, term), flush=True)
    link = f"{url}/#key={quote(key, safe='')}"
    with streaming([main, second], _HOST, port, key, partial(_invite, link, main)):
        run_server(settings, _HOST, port)


def _invite(link: str, course: Course) -> None:
    print("\nSimulated answers are streaming in.")
    print(f"In {course.name}, {course.miskeyed} is keyed wrongly on purpose.")
    print(f"The dashboard, signed in: {link}", flush=True)
    # Without a screen, a text browser would take over the terminal.
    screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if sys.stdout.isatty() and screen:
        webbrowser.open(link)


def _load(shared: Database, course: Course, settings: Settings) -> tuple[CourseDatabase, Log]:
    term = course.term(end=datetime.now(UTC))
    learners = term.answers["learner_id"].n_unique()
    console.print(f"{course.name}: simulated {len(term.answers):,} answers by {learners} learners.")
    shared.write(courses.put, course.course_id, courses.CourseChange(name=course.name))
    database = courses.open_course(shared, course.course_id)
    catalogue = [
        questions.QuestionChange(question_id=name, skills=tuple(tags), text=text)
        for name, tags, text in term.questions.iter_rows()
    ]
    database.write(questions.upsert, catalogue)
    database.write(skills.upsert, course.skills())
    for name, members in course.classes.items():
        database.write(groups.put, name, members)
    file = settings.data_path(f"{course.course_id}.csv")
    term.answers.with_columns(pl.col("skills").list.join("|")).write_csv(file)
    store(database, read_file(file, datetime.now(UTC)), file.name)
    database.write(names.put, course.names)
    return database, term


def _train(database: CourseDatabase, term: Log, settings: Settings) -> None:
    from training.train import train

    bundle = settings.data_path("trained")
    with training_progress() as show:
        # Later epochs add nothing here that is worth the wait.
        train(term, bundle, settings={"epochs": 3}, device=settings.device, progress=show)
    bundles = Bundles(database, settings)
    bundles.activate(bundles.add(bundle).version)


def _requests(url: str, key: str, term: Log) -> str:
    skill = term.questions["skills"][0][0].replace(" ", "%20")
    curl = f"curl -H 'Authorization: Bearer {key}'"
    return f"""
The courses are simulated. Paste these into another terminal; Ctrl-C here ends the demo.

# A new learner's chances on three questions
{curl} '{url}/learners/ada/predictions?question_id=q1&question_id=q2&question_id=q3'

# She gets one right. The reply has her mastery, and the question to ask next
{curl} -H 'Content-Type: application/json' {url}/learners/ada/next \\
  -d '{{"answer": {{"question_id": "q1", "correct": true}}}}'

# Her chances now, on every question of that skill
{curl} '{url}/learners/ada/predictions?skill={skill}'

# The same id in the other course is another learner, with no answer yet
{curl} '{url}/courses/databases/learners/ada/predictions?skill=Joins'

Every route, with examples: {url}/docs
The key: {key}
"""
