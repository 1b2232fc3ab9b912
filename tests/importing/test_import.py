from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from app.answers.answer import Answer, made_up_id
from app.answers.clock import now_micros
from app.storage import schema
from app.storage.log import newcomers, stored_log
from app.storage.log.interactions import Submission, record
from app.transfer.importing import pace
from app.transfer.importing.options import Overlap, OverlapError
from app.transfer.importing.plan import EventConflictError
from ingest.files import read_log
from tests.support.imports import store_file

HEADER = "learner_id,question_id,correct,timestamp,event_id,skills"
T = 1_700_000_000
# What differs between two learners with the same answers.
OF_THE_MOMENT = {"surrogate", "learner", "learner_id", "token", "event_id"}
OF_THE_MOMENT |= {"received_at", "last_received_at", "imports"}
TERM_1 = ["a,q1,1", "b,q1,0", "a,q2,0", "a,q2,0"]
TERM_2 = ["a,q2,0", "a,q1,1", "b,q3,1"]


class Service:
    def __init__(self, database, path):
        self.database, self.path = database, path

    def load(self, rows, overlap=None, **options):
        """Import rows, and give the numbers imported and found to be duplicates."""
        self.path.write_text("\n".join([HEADER, *rows]))
        report = store_file(self.database, self.path, overlap=overlap, **options)
        return report["imported"], report["duplicates"]

    def post(self, learner, question, correct, time=None, event_id=None):
        micros = time and round(time * 1e6)
        answer = Answer(learner, event_id or made_up_id(), question, correct, micros)
        self.database.write(record, [Submission([answer])], now_micros())

    def log(self):
        return self.database.snapshot(stored_log.read_log)

    def asked(self, learner):
        return self.log().answers.filter(learner_id=learner)["question_id"].to_list()


@pytest.fixture
def service(database, tmp_path, monkeypatch):
    monkeypatch.setattr(pace, "CHUNK_ROWS", 2)
    monkeypatch.setattr(pace, "BULK_ROWS", 1)
    monkeypatch.setattr(pace, "BULK_WRITES", 0)
    return Service(database, tmp_path / "log.csv")


def stop_after_one_chunk(stage, done, total):
    if stage == "Storing":
        raise KeyboardInterrupt


def test_the_same_file_or_a_longer_export_adds_only_what_is_new(service):
    longer = [*TERM_1, "a,q2,0", "c,q1,1"]
    assert service.load(TERM_1) == (4, 0)
    assert service.load(TERM_1) == (0, 4)
    assert service.load(longer) == (2, 4)
    assert service.load([*longer, "b,q1,0"]) == (1, 6)
    assert service.load(longer) == (0, 6)
    assert service.load(TERM_1) == (0, 4)
    assert service.asked("a") == ["q1", "q2", "q2", "q2"]


def test_another_terms_file_is_asked_about_and_then_known(service):
    service.load(TERM_1)
    with pytest.raises(OverlapError, match="already: 2, the first on line 2"):
        service.load(TERM_2)
    assert (len(service.log().answers), len(service.log().questions)) == (4, 2)
    assert service.load(TERM_2, Overlap.NEW) == (3, 0)
    assert service.load(TERM_2, Overlap.NEW) == service.load(TERM_2) == (0, 3)
    assert service.load([*TERM_2, "a,q2,0"]) == (1, 3)
    assert service.load([*TERM_1, *TERM_2, "a,q2,0"], Overlap.SAME) == (0, 8)
    assert service.asked("a") == ["q1", "q2", "q2", "q2", "q1", "q2"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (TERM_1, ["b,q1,0", "b,q2,1"]),
        ([f"a,q1,1,{T}", "a,q2,1"], [f"a,q1,1,{T + 9}", "a,q2,1"]),
    ],
)
def test_repeating_a_part_of_a_file_is_not_taken_for_extending_it(service, first, second):
    service.load(first)
    with pytest.raises(OverlapError):
        service.load(second)
    assert service.load(second, Overlap.SAME) == (1, 1)


def test_repeating_only_what_an_extension_added_is_asked_about(service):
    service.load(TERM_1)
    service.load([*TERM_1, "a,q3,1"])
    with pytest.raises(OverlapError):
        service.load(["a,q3,1", "a,q4,1"])


def test_a_learner_with_two_equal_terms_does_not_hide_an_extension(service):
    second = ["b,q1,0", "a,q3,1"]
    service.load(TERM_1)
    service.load(second, Overlap.NEW)
    assert service.load([*second, "b,q1,0"]) == (1, 2)


def test_an_untimed_file_after_timed_answers_can_be_extended(service):
    service.load([f"a,q9,1,{T}"])
    service.load(TERM_1)
    assert service.load([*TERM_1, "a,q1,1"]) == (1, 4)
    assert service.asked("a") == ["q9", "q1", "q2", "q2", "q1"]


def test_untimed_rows_like_no_stored_answer_need_no_question(service):
    service.load(TERM_1)
    assert service.load(["a,q1,0", "a,q3,1"]) == (2, 0)
    assert service.asked("a") == ["q1", "q2", "q2", "q1", "q3"]


@pytest.mark.parametrize("ids", [("", ""), ("e1", "e2")])
def test_a_timed_row_is_the_answer_that_came_over_http_once(service, ids):
    service.post("a", "q1", True, T)
    rows = [*(f"a,q1,1,{T},{event_id}" for event_id in ids), f"a,q1,0,{T}", f"a,q1,1,{T + 1}"]
    assert service.load(rows) == (3, 1)
    assert service.load(rows) == (0, 4)


@pytest.mark.parametrize(("sent", "written"), [(None, ""), (T, ""), (None, T), (T + 0.25, T)])
def test_an_answer_sent_with_another_idea_of_its_time_is_asked_about(service, sent, written):
    service.post("a", "q1", True, sent)
    rows = [f"a,q1,1,{written}", f"a,q2,1,{written}"]
    with pytest.raises(OverlapError):
        service.load(rows)
    assert service.load(rows, Overlap.SAME) == (1, 1)


def test_an_export_that_has_gained_ids_is_asked_about(service):
    service.load(["a,q1,1"])
    with pytest.raises(OverlapError):
        service.load(["a,q1,1,,e1"])


def test_a_row_with_an_id_like_an_answer_posted_without_one_is_asked_about(service):
    service.post("a", "q1", True)
    with pytest.raises(OverlapError):
        service.load(["a,q1,1,,e1"])
    assert service.load(["a,q1,1,,e1"], Overlap.SAME) == (0, 1)


def test_event_ids_count_once_across_http_and_files(service):
    service.post("a", "q1", True, event_id="e1")
    assert service.load(["a,q1,1,,e2"]) == (1, 0)
    assert service.load(["a,q1,1,,e1", "a,q1,1,,e3", "a,q1,1,,e3", "b,q1,0,,e1"]) == (2, 2)


def test_a_retry_in_the_same_minute_with_its_own_id_is_an_answer(service):
    service.post("a", "q1", False, T, event_id="e1")
    assert service.load([f"a,q1,0,{T},e2"]) == (1, 0)
    assert service.load([f"a,q1,0,{T},e3"], Overlap.SAME) == (1, 0)
    assert service.load([f"a,q1,0,{T}"] * 4) == (1, 3)


def test_a_row_without_an_id_leaves_a_named_row_the_only_answer_that_it_can_be(service):
    service.post("a", "q1", False, T, event_id="e1")
    service.post("a", "q1", False, T)
    assert service.load([f"a,q1,0,{T}", f"a,q1,0,{T},e2"]) == (0, 2)


def test_a_stored_id_with_other_skills_is_a_duplicate(service):
    service.load(["a,q1,1,,e1,Sums"])
    assert service.load(["a,q1,1,,e1,Angles"]) == (0, 1)


def test_a_conflict_in_the_last_chunk_stores_nothing(service):
    service.post("z", "q9", True, event_id="e1")
    with pytest.raises(EventConflictError, match="line 6, column event_id: 'e1'"):
        service.load([*TERM_1, "z,q9,0,,e1"])
    assert (len(service.log().answers), len(service.log().questions)) == (1, 1)


def test_an_interrupted_import_is_finished_by_running_it_again(service):
    for rows, overlap, total in ((TERM_1, None, 4), (TERM_2, Overlap.NEW, 7)):
        with pytest.raises(KeyboardInterrupt):
            service.load(rows, overlap, progress=stop_after_one_chunk)
        assert 0 < (left := total - len(service.log().answers)) < len(rows)
        assert service.load(rows, overlap) == (left, len(rows) - left)
        assert len(service.log().answers) == total


def test_an_answer_that_arrives_during_the_import_counts_once(service):
    waiting = []

    def post_meanwhile(stage, done, total):
        if stage == "Storing" and not waiting:
            waiting.append("a" if service.asked("b") else "b")
            service.post(waiting[0], "q1", True, T)
            service.post(waiting[0], "q2", True)

    rows = [f"a,q1,1,{T}", "a,q2,1", f"b,q1,1,{T}", "b,q2,1"]
    assert service.load(rows, progress=post_meanwhile) == (3, 1)
    assert service.asked(waiting[0]) == ["q1", "q2", "q2"]


def test_two_imports_at_once_store_each_answer_once(service):
    service.path.write_text("\n".join([HEADER, *(f"l{n % 20},q{n % 3},1" for n in range(100))]))
    with ThreadPoolExecutor() as pool:
        summaries = list(pool.map(store_file, [service.database] * 2, [service.path] * 2))
    assert sum(summary["imported"] for summary in summaries) == len(service.log().answers) == 100


def test_untimed_rows_keep_their_place_beside_a_stored_answer(service):
    service.post("a", "q2", True, T)
    service.post("a", "q4", True, T + 5)
    service.load(["a,q1,1", f"a,q2,1,{T}", "a,q3,1"])
    assert service.asked("a") == ["q1", "q2", "q3", "q4"]


def histories(log, learners):
    answers = log.answers.filter(log.answers["learner_id"].is_in(learners))
    ordered = answers.sort("learner_id", maintain_order=True)
    return ordered.select("learner_id", "question_id", "skills", "correct", "timestamp").rows()


any_row = st.tuples(
    st.sampled_from("ab"),
    st.sampled_from("xyz"),
    st.sampled_from("01"),
    st.sampled_from(["", "", T, T + 1, T + 2]),
    st.sampled_from(["", "Sums", "Sums|Angles"]),
)


@settings(max_examples=25)
@given(rows=st.lists(any_row, min_size=1, max_size=12), cut=st.integers(1, 12))
def test_the_stored_log_is_the_one_that_evaluation_reads(service, rows, cut):
    at_once, in_two = uuid4().hex, uuid4().hex
    service.load([f"{at_once}{r[0]},{at_once}{r[1]},{r[2]},{r[3]},,{r[4]}" for r in rows])
    learners = [at_once + name for name in "ab"]
    assert histories(service.log(), learners) == histories(read_log(service.path), learners)

    # An export that grows: later rows have no earlier times.
    times = iter(sorted(r[3] for r in rows if r[3]))
    lines = [f"{in_two}{r[0]},{r[1]},{r[2]},{r[3] and next(times)}" for r in rows]
    service.load(lines[:cut])
    service.load(lines)
    learners = [in_two + name for name in "ab"]
    assert histories(service.log(), learners) == histories(read_log(service.path), learners)


def test_a_new_learner_is_stored_as_the_service_would_store_them(service, monkeypatch):
    learners, interactions = schema.learners, schema.interactions

    def stored(learner):
        rows = ["q1,1,,e1,Sums", f"q2,0,{T}", "q1,0", f"q3,1,{T - 1}"]
        service.load([f"{learner},{row}" for row in rows] + [f"{learner}2,q1,1,,e2"])
        columns = [c for c in (*learners.c, *interactions.c) if c.name not in OF_THE_MOMENT]
        query = select(*columns).where(interactions.c.learner == learners.c.surrogate)
        query = query.where(learners.c.learner_id.startswith(learner))
        found = service.database.read(lambda connection: connection.execute(query).all())
        return sorted(found, key=repr)

    directly = stored("a")
    monkeypatch.setattr(newcomers, "add", lambda connection, new: {})
    assert stored("b") == directly
    assert len(directly) == 5


def test_a_dry_run_counts_what_an_import_then_stores(service):
    service.load(TERM_1)
    longer = [*TERM_1, "a,q2,0", "c,q9,1"]
    assert service.load(longer, dry_run=True) == (2, 4)
    assert (len(service.log().answers), len(service.log().questions)) == (4, 2)
    assert service.load(longer) == (2, 4)
