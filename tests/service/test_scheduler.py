import json
import threading
import time
from itertools import pairwise
from threading import Event

import pytest

from app.errors import DatabaseUnavailableError
from app.learning.upkeep import Upkeep
from app.monitoring.logs import JsonFormatter
from app.scheduler import Chore, Scheduler
from app.settings import Settings
from app.storage.control import courses, estimates
from tests.support.requests import ok
from tests.support.servers import wait_until


def test_slow_chores_hold_up_no_other_and_never_overlap_themselves():
    released, slow_runs, quick_runs = Event(), [], []

    def slow():
        slow_runs.append(1)
        released.wait()
        time.sleep(0.1)
        slow_runs.pop()

    chores = [Chore(lambda: slow(), 0.01) for _ in range(3)]
    with Scheduler().running([*chores, Chore(lambda: quick_runs.append(1), 0.01)]):
        try:
            wait_until(lambda: len(quick_runs) > 10, "the quick chore", seconds=10)
            assert len(slow_runs) == 3
        finally:
            released.set()
    assert not slow_runs  # Stopping waited for them.


def test_a_chore_with_more_to_do_goes_on_after_its_rest():
    starts = []

    def step():
        starts.append(time.monotonic())
        time.sleep(0.12)
        return len(starts) < 3

    with Scheduler().running([Chore(step, 600, rest=2, at_once=True)]):
        wait_until(lambda: len(starts) == 3, "all steps", seconds=10)
        time.sleep(0.5)
    assert [later - earlier >= 0.36 for earlier, later in pairwise(starts)] == [True, True]


def test_a_failed_chore_runs_again_and_only_what_is_news_is_logged(caplog):
    errors = [KeyError(), DatabaseUnavailableError("it is away")]

    def fail():
        if errors:
            raise errors.pop()

    with Scheduler().running([Chore(fail, 0.01)]):
        wait_until(lambda: not errors, "both failures", seconds=10)
    assert [record.exc_info[0] for record in caplog.records] == [KeyError]


def test_chores_that_are_not_due_take_one_thread():
    before = set(threading.enumerate())
    with Scheduler().running([Chore(lambda: None, 600) for _ in range(9)]):
        assert len(set(threading.enumerate()) - before) == 1


@pytest.mark.parametrize("sql_backend", ["sqlite"], indirect=True)
def test_a_failed_refit_is_logged_under_its_course(database, start_replica, monkeypatch, caplog):
    client = start_replica()
    for name in ("north", "south"):
        ok(client.put(f"/courses/{name}"), 201)
        courses.open_course(database.shared, name).write(estimates.outdate)
    caplog.handler.setFormatter(JsonFormatter())
    monkeypatch.setattr("app.learning.upkeep.refit_course", lambda *_: 1 / 0)
    Upkeep(database.shared, Settings()).refit()
    assert {json.loads(line)["course"] for line in caplog.text.splitlines()} == {"north", "south"}


def test_stopping_does_not_wait_for_a_chore_that_may_be_left():
    began, released, ended = Event(), Event(), []

    def slow():
        began.set()
        released.wait(10)
        ended.append(1)

    with Scheduler().running([Chore(slow, 60, at_once=True, awaited=False)]):
        assert began.wait(10)
    assert not ended
    released.set()
