from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import psycopg
import pytest
from alembic import command
from sqlalchemy import text

from app.settings import Settings
from app.storage.connection.migrate import alembic_config, open_database
from models.errors import UserError
from tests.support.servers import free_port


def test_the_migrations_give_the_schema_that_the_code_expects(database):
    database.shared.read(lambda connection: command.check(alembic_config(connection)))


def count_models(_):
    count = text("SELECT count(*) FROM models")
    return open_database(Settings()).read(lambda connection: connection.scalar(count))


def test_processes_that_start_together_migrate_once(unmigrated, sql_backend):
    with ProcessPoolExecutor(4, mp_context=get_context("spawn")) as pool:
        assert list(pool.map(count_models, range(4))) == [1] * 4


def test_a_database_from_a_later_release_is_refused(database):
    later = text("UPDATE alembic_version SET version_num = '9999'")
    database.shared.write(lambda connection: connection.execute(later))
    with pytest.raises(UserError, match="schema 9999"):
        open_database(Settings())


@pytest.mark.parametrize("url", ["mysql://u:hunter2@127.0.0.1/x", "hunter2", "sqlite://"])
def test_an_unusable_url_is_refused_without_showing_it(url):
    with pytest.raises(UserError, match="KTSERVE_DATABASE_URL must") as refusal:
        open_database(Settings(database_url=url))
    assert "hunter2" not in str(refusal.value)


def test_a_database_that_is_down_is_named_without_its_password():
    url = f"postgresql://user:hunter2@127.0.0.1:{free_port()}/school"
    with pytest.raises(UserError, match=r"(?s)school.*refused") as refusal:
        open_database(Settings(database_url=url))
    assert "hunter2" not in str(refusal.value)


def test_a_database_that_is_not_ours_to_use_is_refused(unmigrated, tmp_path, postgres_url):
    (tmp_path / "notes.db").write_text("not a database" * 100)
    with pytest.raises(UserError, match="not a database"):
        open_database(Settings(database_url=f"sqlite:///{tmp_path}/notes.db"))
    with psycopg.connect(postgres_url) as connection:
        connection.execute("CREATE TABLE questions ()")
    with pytest.raises(UserError, match="already exists"):
        open_database(Settings(database_url=postgres_url))
