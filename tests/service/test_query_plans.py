"""A statement that is given keys looks them up, and does not read all of a course's rows."""

import importlib
import pkgutil
import re

import pytest
from sqlalchemy.dialects.postgresql import asyncpg

import app.storage
from app.answers.head import Position
from app.settings import Settings
from app.storage.connection.bulk import BulkStatement
from app.storage.log import cohorts, former_spellings, learners, lessons, saved_states
from app.transfer.importing.file import import_file
from app.transfer.importing.options import ImportOptions
from tests.support.requests import ok

# These have one row for a course.
SMALL = re.compile(r"\b(deployment|courses|catalogue|learning|calibrations)\b")
# These find a question's answers, for which the log has no index.
BY_QUESTION = {
    "app.storage.imports.catalogue._select_sent",
    "app.storage.catalogue.voiding._mark",
    "app.storage.catalogue.unanswered._select_answered",
}


def statements(dialect):
    for found in pkgutil.walk_packages(app.storage.__path__, "app.storage."):
        for name, value in vars(importlib.import_module(found.name)).items():
            if isinstance(value, BulkStatement) and f"{found.name}.{name}" not in BY_QUESTION:
                yield f"{found.name}.{name}", value._statement(dialect)


def scans_in_sqlite(connection):
    for name, statement in statements("sqlite"):
        if not name.endswith("_append_if_unchanged"):  # for PostgreSQL alone
            query = statement.compile(dialect=connection.dialect)
            nulls = (None,) * len(query.positiontup)
            for *_, step in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {query}", nulls):
                if step.endswith("(course=?)") or re.match("SCAN (?!.*VIRTUAL)", step):
                    yield name, step


def scans_in_postgresql(connection):
    run = connection.connection.dbapi_connection.execute
    for number, (name, statement) in enumerate(statements("postgresql")):
        query = statement.compile(dialect=asyncpg.dialect())  # It numbers the parameters.
        run(f"PREPARE p{number} AS {query}")
        nulls = ", ".join(["NULL"] * len(query.positiontup))
        plan = [line for (line,) in run(f"EXPLAIN (COSTS OFF) EXECUTE p{number}({nulls})")]
        for step, detail in zip(plan, [*plan[1:], ""], strict=True):
            if re.search("(Index|Only|Seq) Scan", step) and not re.search("Cond.* AND ", detail):
                yield name, step


def add_one_large_course_and_many_tiny_ones(database):
    rows = "FROM generate_series(1, 4000) n, greatest(1, n - 2000) course"
    for statement in (
        f"""INSERT INTO learners (course, surrogate, learner_id, token, interactions, arrivals,
            last_order_key, last_received_at, lineage) SELECT course, n, n, 0,0,0,0,0,0 {rows}""",
        f"""INSERT INTO questions (course, position, question_id, skills, retired, answered)
            SELECT course, n, n, '[]', false, true {rows}""",
        f"""INSERT INTO interactions (course, learner, order_key, arrival, event_id, question_id,
            skills, received_at, digest, correct)
            SELECT course, n / 10, n, n, n, n, '[]', 0, 0, true {rows}""",
        "ANALYZE learners, questions, interactions",
    ):
        database.shared.write(lambda connection, sql=statement: connection.exec_driver_sql(sql))


def test_no_statement_reads_a_whole_course_for_some_keys(database):
    if not database.embedded:  # SQLite's plans do not depend on the rows.
        add_one_large_course_and_many_tiny_ones(database)
    find = scans_in_sqlite if database.embedded else scans_in_postgresql
    found = database.shared.read(lambda connection: list(find(connection)))
    assert [f"{name}: {step.strip()}" for name, step in found if not SMALL.search(step)] == []


@pytest.mark.parametrize("sql_backend", ["postgresql"], indirect=True)
@pytest.mark.parametrize("header", ["question_id,learner_id,correct", "question_id,skills,retired"])
def test_a_first_import_of_many_questions_looks_them_up(database, tmp_path, header):
    file = tmp_path / "file.csv"
    file.write_text("\n".join([header, *(f"q{n},a,1" for n in range(600))]))
    import_file(database, Settings(learn=False), file, ImportOptions())
    found = database.shared.read(lambda connection: list(scans_in_postgresql(connection)))
    assert [name for name, step in found if "questions" in step] == []


@pytest.mark.parametrize("sql_backend", ["postgresql"], indirect=True)
def test_recalling_earlier_attempts_reads_only_the_learners_own_logs(database):
    add_one_large_course_and_many_tiny_ones(database)
    counter = "SELECT pg_stat_get_xact_tuples_fetched('pk_interactions'::regclass)"
    counter += (
        " + pg_stat_get_xact_tuples_fetched('ix_interactions_course_learner_event_id'::regclass)"
    )

    def count(connection):
        before = connection.shared.exec_driver_sql(counter).scalar()
        questions = [str(n) for n in range(10, 510, 5)]
        ends = [(learner, Position(0, 10**6, 0), questions) for learner in range(1, 101)]
        found = sum(map(len, lessons.leading_up_to(connection, ends, 5)))
        return found, connection.shared.exec_driver_sql(counter).scalar() - before

    found, fetched = database.snapshot(count)
    assert found == 100
    assert fetched <= 1100


COURSE = """
    INSERT INTO learners (course, surrogate, learner_id, token, interactions, arrivals,
        last_order_key, last_received_at, lineage)
        SELECT 1, n, n, 0, 50, 50, 0, 0, 0 FROM generate_series(1, 400) n;
    INSERT INTO questions (course, position, question_id, skills, retired, answered)
        SELECT 1, n, n, '[]', false, true FROM generate_series(1, 1000) n;
    INSERT INTO question_skills (course, skill, question)
        SELECT 1, mod(n, 10), n FROM generate_series(1, 1000) n;
    INSERT INTO interactions (course, learner, order_key, arrival, event_id, question_id, skills,
        received_at, digest, correct)
        SELECT 1, 1 + n / 50, n, n, n, 1 + mod(n, 1000), '[]', 0, 0, true
        FROM generate_series(0, 19999) n
"""
INDEX_ENTRIES = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
    WHERE relkind = 'i' AND relnamespace = current_schema::regnamespace
"""


@pytest.mark.parametrize("sql_backend", ["postgresql"], indirect=True)
@pytest.mark.parametrize("analyzed", [False, True])
def test_no_look_up_reads_the_same_rows_again_for_each_key(database, analyzed):
    def check(connection):
        run = connection.shared.exec_driver_sql
        run(COURSE + "; ANALYZE" * analyzed)
        places = [saved_states.Place(1, n, 0) for n in range(1, 101)]
        saved_states.save(connection.shared, dict.fromkeys(places, b"state"))
        heads = list(learners.heads(connection, map(str, range(1, 101))).values())
        sent = [("1", str(n)) for n in range(100)]

        def found(look_up, reading):
            before = run(INDEX_ENTRIES).scalar()
            result = look_up()
            assert run(INDEX_ENTRIES).scalar() - before <= reading
            return len(result)

        assert found(lambda: saved_states.read(connection, places), 100) == 100
        assert found(lambda: cohorts.on_skill(connection, heads, "3"), 10_000) == 500
        if analyzed:  # Before that, the log's two indexes look alike to the planner.
            select_digests = former_spellings._select_digests
            assert found(lambda: select_digests(connection, sent).all(), 400) == 100

    database.write(check)


@pytest.mark.parametrize("sql_backend", ["postgresql"], indirect=True)
def test_a_first_request_with_many_questions_looks_them_up(database, start_replica):
    ok(start_replica().put("/questions", json=[{"question_id": f"q{n}"} for n in range(600)]))
    found = database.shared.read(lambda connection: list(scans_in_postgresql(connection)))
    assert [name for name, step in found if "questions" in step] == []
