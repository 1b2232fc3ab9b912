"""Large files of new learners: how they are stored, and what is learned from them."""

import numpy as np
import polars as pl
import pytest

from app.errors import DatabaseUnavailableError
from app.inference.estimates import caught_up
from app.settings import Settings
from app.storage import schema
from app.storage.connection.database import Database, database_url
from app.storage.connection.frames import insert_frame
from app.storage.control import estimates, workers
from app.storage.log import stored_log
from app.transfer.importing import pace
from app.transfer.importing.file import import_file
from app.transfer.importing.options import ImportOptions
from models.interface import Question


def test_an_import_teaches_difficulty_without_a_worker(database, tmp_path, monkeypatch):
    monkeypatch.setattr(pace, "BULK_ROWS", 450)
    random = np.random.default_rng(0)
    truth, ability = random.normal(size=50), random.normal(size=300)
    # Abler learners meet harder questions, so the share of right answers would mislead.
    asked = np.argsort(abs(truth - ability[:, None]) + random.normal(size=(300, 50)))[:, :20]
    learner, question = np.repeat(np.arange(300), 20), asked.ravel()
    correct = random.logistic(ability[learner] - truth[question]) > 0
    file = tmp_path / "log.csv"
    pl.DataFrame({"learner_id": learner, "question_id": question, "correct": correct}).write_csv(
        file
    )

    assert import_file(database, Settings(learn=True), file, ImportOptions())["imported"] == 6000
    learned = database.read(caught_up).estimates
    found = learned.difficulty([Question(str(n)) for n in range(50)]).mean
    assert learned.answers == 6000
    assert np.corrcoef(found, truth)[0, 1] > 0.9
    assert database.read(estimates.status).behind_since is None


def test_ids_that_look_like_csv_syntax_are_stored_as_they_are(database, tmp_path):
    ids = ['a"b', "a,b", "\\.", "a\\b", "ü'"]
    file = tmp_path / "log.csv"
    pl.DataFrame({"learner_id": ids, "question_id": ids, "event_id": ids, "correct": 1}).write_csv(
        file
    )
    import_file(database, Settings(learn=False), file, ImportOptions())
    stored = database.snapshot(stored_log.read_log).answers
    assert sorted(stored.select("learner_id", "question_id").rows()) == sorted(
        zip(ids, ids, strict=True)
    )


@pytest.mark.parametrize("rows", [9, 1000, 2345])
def test_a_bulk_insert_stores_each_row_once(database, rows):
    names = [f"{n:04}" for n in range(rows)]
    frame = pl.DataFrame({"course": 1, "group_id": names})
    database.shared.write(insert_frame, schema.groups, frame)
    query = schema.groups.select().order_by("group_id")
    stored = database.shared.read(lambda connection: connection.execute(query).all())
    assert [row.group_id for row in stored] == names


def test_a_connection_lost_during_a_bulk_insert_is_an_outage(database):
    if database.embedded:
        pytest.skip("SQLite has no connection to lose")

    def lose_and_insert(connection):
        connection.connection.driver_connection.close()
        insert_frame(connection, schema.groups, pl.DataFrame({"course": 1, "group_id": "g"}))

    with pytest.raises(DatabaseUnavailableError):
        database.shared.write(lose_and_insert)


@pytest.mark.parametrize("service", ["running", "writing"])
def test_transactions_are_short_where_a_service_shares_sqlites_lock(database, service):
    other = Database(database_url(Settings()))
    if service == "running":
        other.write(workers.check_in, "worker", False)
    paced = pace.Pace(database.shared)
    if service == "writing":
        assert paced.newcomer_rows() == pace.BULK_ROWS
        other.write(workers.check_in, "worker", False)
        other.write(workers.check_out, "worker")
        with paced.turn():
            pass
    other.close()
    assert paced.newcomer_rows() == (pace.CHUNK_ROWS if database.embedded else pace.BULK_ROWS)
    assert paced.returning_rows() == pace.CHUNK_ROWS


def test_an_import_does_not_take_its_own_writes_for_a_services(database):
    paced = pace.Pace(database.shared)
    list(paced.write_all(lambda _: database.write(estimates.outdate), range(20)))
    assert paced.newcomer_rows() == pace.BULK_ROWS


def test_the_refit_of_a_large_log_is_left_to_the_next_worker(database, tmp_path, monkeypatch):
    monkeypatch.setattr("app.learning.refitting.QUICK_ANSWERS", 1)
    (file := tmp_path / "log.csv").write_text("learner_id,question_id,correct\na,q,1\nb,q,0")
    import_file(database, Settings(learn=True), file, ImportOptions())
    status = database.read(estimates.status)
    assert status.outdated_at
    assert status.behind_since
