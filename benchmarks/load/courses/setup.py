"""A service with one trained course, and quick copies of that course."""

from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import literal, select

from app.settings import Settings
from app.storage import schema
from app.storage.connection.migrate import open_database
from app.storage.control import courses
from benchmarks.load.machine import API_CORE, on_cores
from models.bundle import read_questions
from tests.support.processes import Api, ktserve
from tests.support.requests import answer, ok
from tests.support.servers import PostgresServer, RedisServer

# What activating a bundle fills, less the index by skill, which these requests do not read.
_COPIED = (schema.models, schema.deployment, schema.questions)


def some_questions(bundle):
    return [question.id for question in read_questions(bundle)][:500]


@contextmanager
def back_ends(embedded):
    """Gives PostgreSQL, if any, and a function that gives the settings of an empty service."""
    with ExitStack() as running:
        root = Path(running.enter_context(TemporaryDirectory()))
        postgres = redis = None
        if not embedded:
            postgres = running.enter_context(PostgresServer("-c", "shared_buffers=1GB"))
            redis = running.enter_context(RedisServer())

        def empty(name):
            (root / name).mkdir()
            settings = {"data_dir": str(root / name), "bundle_url": f"file://{root}/{name}-bundles"}
            if postgres:
                postgres.execute(f"CREATE DATABASE {name}")
                settings |= {"database_url": postgres.url(name), "redis_url": redis.url()}
            return settings | {"device": "cpu"}

        yield postgres, empty


@contextmanager
def trained_service(bundle, settings, *arguments, **more):
    """`default` has the bundle active."""
    environment = {f"KTSERVE_{name.upper()}": value for name, value in settings.items()} | more
    ktserve("models", "add", bundle, "--activate", **environment)
    with ExitStack() as running:
        with on_cores(API_CORE):
            api = running.enter_context(Api(*arguments, **environment))
        yield api


def add_courses(settings, names, trained=False, questions=None):
    """A trained one is a copy of `default`, with all its questions or with these."""

    def add(connection):
        default = courses.find(connection, "default").number
        for name in names:
            courses.put(connection, name, {})
            if trained:
                _copy(connection, default, courses.find(connection, name).number, questions)

    with closing(open_database(Settings(**settings))) as database:
        database.write(add)


def _copy(connection, source, target, questions):
    for table in reversed(_COPIED):
        connection.execute(table.delete().where(table.c.course == target))
    for table in _COPIED:
        columns = [literal(target, c.type) if c is table.c.course else c for c in table.c]
        rows = select(*columns).where(table.c.course == source)
        if questions and table is schema.questions:
            rows = rows.where(table.c.question_id.in_(questions))
        connection.execute(table.insert().from_select(table.c.keys(), rows))


def seed(api, prefix, learners, questions):
    """Ten answers from each learner, to each question in turn. It leaves their states cached."""
    ok(api.client.get(f"{prefix}/learners/l1/predictions?question_id={questions[0]}"))
    for first in range(0, learners * 10, 1000):
        sent = [
            answer(f"l{n // 10 + 1}", questions[n % len(questions)], n % 3 > 0)
            for n in range(first, min(first + 1000, learners * 10))
        ]
        ok(api.client.post(f"{prefix}/interactions", json=sent))
