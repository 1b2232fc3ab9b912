"""A file that is imported again to put right a result, a zone or the order of its dates."""

from datetime import UTC, datetime

import pytest

from app.answers.answer import Answer, made_up_id
from app.answers.clock import now_micros, to_micros
from app.storage.log import learners, listing
from app.storage.log.interactions import Submission, record
from app.transfer.importing.options import Overlap, OverlapError
from ingest.read_options import DateOrder
from models.errors import UserError
from tests.support.imports import store_file

SAME = Overlap.SAME
DAY_FIRST, MONTH_FIRST = DateOrder.DAY_FIRST, DateOrder.MONTH_FIRST
TIME = datetime(2025, 3, 4, 9, 30, tzinfo=UTC)

on_sqlite = pytest.mark.parametrize("sql_backend", ["sqlite"], indirect=True)


class Service:
    def __init__(self, database, path):
        self.database, self.path = database, path

    def load(self, learner, rows, overlap=None, **options):
        """Gives the numbers imported, duplicated, regraded and retimed."""
        lines = (f"{learner},{row}" for row in rows)
        self.path.write_text("\n".join(["user,item,correct,timestamp,event_id", *lines]))
        report = store_file(self.database, self.path, overlap=overlap, **options)
        return tuple(report[name] for name in ("imported", "duplicates", "regraded", "retimed"))

    def post(self, learner):
        answer = Answer(learner, made_up_id(), "q1", True, to_micros(TIME))
        self.database.write(record, [Submission([answer])], now_micros())

    def log(self, learner):
        answers = self.database.read(listing.page, learner, 100)
        return [(each.question_id, each.correct, each.answered_at) for each in answers]

    def token(self, learner):
        return self.database.read(learners.heads, [learner])[learner].token


@pytest.fixture
def service(database, tmp_path):
    return Service(database, tmp_path / "log.csv")


def test_a_later_download_regrades_and_the_first_one_again_goes_back_if_told(service):
    service.post("posted")
    for learner, event_id in (("bare", ""), ("named", "e"), ("posted", "")):
        first, later = ([f"q1,{correct},{TIME},{event_id}"] for correct in (1, 0))
        service.load(learner, first)
        with pytest.raises(UserError, match=r"--overlap same .*(a regrade: 1|file's result)"):
            service.load(learner, later)
        assert service.load(learner, later, SAME) == (0, 0, 1, 0)
        with pytest.raises(OverlapError, match="a regrade: 1"):
            service.load(learner, first)
        assert service.log(learner) == [("q1", False, to_micros(TIME))]
        assert service.load(learner, first, SAME) == (0, 0, 1, 0)
        assert service.log(learner) == [("q1", True, to_micros(TIME))]


@on_sqlite
def test_a_log_without_times_is_regraded_by_a_file_that_has_all_its_answers(service):
    first, later = ["q1,0", "q2,0", "q1,1", "q3,1"], ["q2,1", "q1,1", "q1,0", "q3,1", "q4,1"]
    service.load("a", first)
    with pytest.raises(OverlapError, match="a regrade: 3"):
        service.load("a", later)
    results = []
    for rows, counts in ((later, (1, 1, 3, 0)), (first, (0, 1, 3, 0)), (later, (0, 2, 3, 0))):
        assert service.load("a", rows, SAME) == counts
        results.append([int(correct) for _, correct, _ in service.log("a")])
    assert results == [[1, 1, 0, 1, 1], [0, 0, 1, 1, 1], [1, 1, 0, 1, 1]]


@on_sqlite
def test_a_part_of_a_log_without_times_is_refused_where_a_regrade_and_a_retry_look_alike(service):
    service.load("a", ["q1,0", "q2,0"])
    with pytest.raises(UserError, match=r"1, the first on line 2.*undo"):
        service.load("a", ["q1,1", "q3,1"], SAME)
    assert len(service.log("a")) == 2


@on_sqlite
def test_the_same_quiz_in_two_terms_is_not_regraded_at_a_guess(service):
    service.load("a", ["q1,0", "q2,1"])
    service.load("a", ["q1,0", "q2,0"], Overlap.NEW)
    with pytest.raises(UserError, match="regrade or a further attempt"):
        service.load("a", ["q1,1", "q2,0"], SAME)


@on_sqlite
@pytest.mark.parametrize(("time", "zone"), [("", "Asia/Tokyo"), (" 23:30:21", "America/Lima")])
def test_another_order_of_dates_gives_the_log_of_a_right_import(service, time, zone):
    days = ("01/03/2025", "01/03/2025", "02/01/2025", "04/02/2025", "05/05/2025")
    rows = [f"q{n % 2},{n % 3 % 2},{day}{time}" for n, day in enumerate(days)]
    rows.insert(3, "q9,1,")
    right = {"dates": DAY_FIRST, "timezone": zone}
    service.load("right", rows, **right)
    service.load("a", rows, dates=MONTH_FIRST)
    with pytest.raises(OverlapError, match=r"already: 6, .*read month-first, so check --dates"):
        service.load("a", rows, **right)
    assert service.load("a", rows, SAME, **right)[:2] == (0, 6)
    assert service.log("a") == service.log("right")
    with pytest.raises(OverlapError, match="replaces by the file's"):
        service.load("a", rows, dates=MONTH_FIRST)


@on_sqlite
def test_a_longer_export_that_settles_the_order_does_not_double_the_first(service):
    rows = ["q1,1,03/04/2025 09:30", "q2,1,04/04/2025 09:30"]
    service.load("a", rows, dates=MONTH_FIRST)
    rows += ["q3,1,03/04/2025 09:31", "q1,1,13/04/2025 09:30"]
    with pytest.raises(OverlapError, match="already: 1, "):
        service.load("a", rows)
    assert service.load("a", rows, SAME) == (2, 2, 0, 1)
    assert service.load("a", rows) == (0, 4, 0, 0)


@on_sqlite
def test_an_equal_answer_on_the_mirrored_date_is_asked_about(service):
    service.load("a", ["q1,1,04/03/2025", "q2,1,04/03/2025"], dates=DAY_FIRST)
    rows = ["q1,1,03/04/2025", "q3,1,03/04/2025"]
    with pytest.raises(OverlapError, match="already: 1, "):
        service.load("a", rows, dates=DAY_FIRST)
    assert service.load("a", rows, Overlap.NEW, dates=DAY_FIRST)[0] == 2


def test_another_zone_is_known_all_year_and_in_either_hemisphere(service):
    rows = [f"q{n},1,2024-01-15 09:{n:02}" for n in range(25)]
    rows += [f"q1,1,2024-{day} 09:00" for day in ("04-03", "07-01")]
    rows += ["q0,1,2024-01-15 20:00"]  # in Sydney, the moment that 09:00 is in London
    service.load("right", rows, timezone="Australia/Sydney")
    service.load("a", rows, timezone="Europe/London")
    token = service.token("a")
    assert service.load("a", rows, SAME, timezone="Australia/Sydney") == (0, 28, 0, 27)
    assert service.log("a") == service.log("right")
    assert service.token("a") != token


@on_sqlite
def test_a_time_that_came_over_http_stays(service):
    service.post("a")
    for time in ("2025-03-04 10:30", "04/03/2025 09:30"):
        assert service.load("a", [f"q1,1,{time}"], SAME, dates=MONTH_FIRST) == (0, 1, 0, 0)
    assert service.log("a") == [("q1", True, to_micros(TIME))]
