"""A simulated course, a model trained on it, and the service that serves both."""

import os
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from app.bundles import Bundles
from app.cli.common import console
from app.cli.progress import training_progress
from app.importing.importer import import_answers
from app.server import check_port, run_server
from app.settings import Settings
from app.storage import keys, questions
from app.storage.migrate import open_database
from training.extra import check_train_extra
from training.log import Log
from training.readers import read_file
from training.simulate import simulate_course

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

    course = simulate_course(end=datetime.now(UTC))
    learners = course.answers["learner_id"].n_unique()
    console.print(f"Simulated {len(course.answers):,} answers by {learners} learners.")
    _load(course, settings)
    print(_requests(f"http://{_HOST}:{port}", key, course), flush=True)
    run_server(settings, _HOST, port)


def _load(course: Log, settings: Settings) -> None:
    from training.train import train

    database = open_database(settings)
    catalogue = [
        questions.QuestionChange(question_id=name, skills=tuple(skills), text=text)
        for name, skills, text in course.questions.iter_rows()
    ]
    database.write(questions.upsert, catalogue)
    file, bundle = settings.data_path("course.csv"), settings.data_path("trained")
    course.answers.with_columns(pl.col("skills").list.join("|")).write_csv(file)
    import_answers(database, read_file(file, datetime.now(UTC)))
    with training_progress() as show:
        train(course, bundle, device=settings.device, progress=show)
    bundles = Bundles(database, settings)
    bundles.activate(bundles.add(bundle).version)
    database.close()


def _requests(url: str, key: str, course: Log) -> str:
    skill = course.questions["skills"][0][0].replace(" ", "%20")
    curl = f"curl -H 'Authorization: Bearer {key}'"
    return f"""
The course is simulated. Paste these into another terminal; Ctrl-C here ends the demo.

# A new learner's chances on three questions
{curl} '{url}/learners/ada/predictions?question_id=q1&question_id=q2&question_id=q3'

# She gets one right
{curl} -H 'Content-Type: application/json' {url}/interactions \\
  -d '{{"learner_id": "ada", "question_id": "q1", "correct": true}}'

# Her chances now, on every question of that skill
{curl} '{url}/learners/ada/predictions?skill={skill}'

Every route, with examples: {url}/docs
"""
