"""After a correction, a course equals one that never had the mistake. The answers are simulated."""

from itertools import count
from threading import Event

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.inference.estimates import caught_up
from app.learning import refitting, upkeep
from app.learning.worker import Worker
from app.settings import Settings
from app.storage.control import jobs
from tests.support.corrections import Course, as_sent, gaps
from tests.support.requests import metric
from tests.support.servers import wait_until
from training.data.simulate import simulate_course

HONEST = as_sent(simulate_course(learners=12, questions=10, skills=2, answers=14, seed=1))
LEARNERS = sorted({each["learner_id"] for each in HONEST})
TAGS = {each["question_id"]: each["skills"] for each in HONEST}
QUESTIONS = sorted(TAGS)


@pytest.fixture
def api(database, start_replica):
    return start_replica()


@pytest.fixture
def new_course(api, database):
    numbers = count()
    return lambda: Course(api, database.shared, f"c{next(numbers)}")


def view(course):
    return course.view(LEARNERS[:4], QUESTIONS)


def sheet(learner, result):
    """An answer to every question."""
    return [
        {"learner_id": learner, "question_id": name, "correct": result, "skills": TAGS[name]}
        | {"event_id": f"{learner} {name}", "timestamp": f"2026-01-01T00:00:{n:02}Z"}
        for n, name in enumerate(QUESTIONS)
    ]


def upload(course, answers, **options):
    rows = (
        "{learner_id},{question_id},{correct},{timestamp},{event_id}".format(**a) for a in answers
    )
    text = "\n".join(["learner_id,question_id,correct,timestamp,event_id", *rows])
    return course.call(
        "POST", "/admin/import", content=text, params={"name": "answers.csv", **options}
    )


def path_of(answer):
    return "/learners/{learner_id}/interactions/{event_id}".format(**answer)


# Each mistake is made when it is called, and gives its correction and the answers that it leaves.


def copy_the_key(course, name, pick):
    names = [f"{name}-{n}" for n in range(5)]
    course.post([each for learner in names for each in sheet(learner, True)])
    return lambda: [course.call("DELETE", f"/learners/{learner}") for learner in names], []


def send_by_accident(course, name, pick):
    sent = [each | {"learner_id": LEARNERS[pick % 4]} for each in sheet(name, False)[:4]]
    sent = [each | {"timestamp": None} for each in sent]
    course.post(sent)
    return lambda: [course.call("DELETE", path_of(each)) for each in sent], []


def mark_wrongly(course, name, pick):
    course.post(sent := sheet(name, False))
    right = {"correct": True}
    return lambda: [course.call("PATCH", path_of(each), right) for each in sent], sheet(name, True)


def key_wrongly(course, name, pick):
    question = {"question_id": name, "skills": TAGS[QUESTIONS[pick]]}
    right = [
        question
        | {"learner_id": learner, "correct": n % 5 > 0, "event_id": name}
        | {"timestamp": f"2026-02-01T00:00:{int(name[1:]):02}Z"}
        for n, learner in enumerate(LEARNERS)
    ]
    course.post([each | {"correct": not each["correct"]} for each in right])
    return lambda: course.call("POST", f"/questions/{name}/regrade", {"to": "inverted"}), right


def ask_nonsense(course, name, pick):
    question = {"question_id": name, "skills": TAGS[QUESTIONS[pick]], "correct": False}
    course.post([question | {"learner_id": learner} for learner in LEARNERS])
    return lambda: course.call("PUT", "/questions", [{"question_id": name, "void": True}]), []


def answer_as_a_guest(course, name, pick):
    own = sheet(name, pick % 2 == 0)
    course.post([*own[:5], *(each | {"learner_id": f"{name}-guest"} for each in own[5:])])
    return lambda: course.call("POST", f"/learners/{name}-guest/merge", {"into": name}), own


def import_the_wrong_file(course, name, pick):
    strangers = [each for n in range(4) for each in sheet(f"{name}-{n}", pick % 2 == 0)]
    late = [each | {"learner_id": LEARNERS[0]} for each in sheet(name, False)]
    report = upload(course, strangers + late)
    return lambda: course.call("DELETE", f"/admin/imports/{report['import_id']}"), []


MISTAKES = [
    import_the_wrong_file,
    copy_the_key,
    send_by_accident,
    mark_wrongly,
    key_wrongly,
    ask_nonsense,
    answer_as_a_guest,
]


@pytest.mark.parametrize("sql_backend", ["sqlite"], indirect=True)
@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_course_says_that_it_is_catching_up_until_a_mistake_is_gone(mistake, api, new_course):
    course = new_course().post(HONEST)
    correct, left = mistake(course, "m0", 0)
    clean = view(new_course().post(HONEST + left).refit())
    assert max(gaps(view(course.refit()), clean)) > 0
    assert course.learning()["up_to_date"]

    correct()
    assert not course.learning()["up_to_date"]
    assert metric(api, "ktserve_courses_catching_up") == 1
    assert metric(api, "ktserve_catching_up_seconds") > 0
    assert course.catch_up().learning()["up_to_date"]
    assert metric(api, "ktserve_courses_catching_up") == 0
    assert max(gaps(view(course), clean)) == pytest.approx(0, abs=1e-4)


def test_any_sequence_of_mistakes_and_corrections_leaves_no_trace(new_course):
    step = st.tuples(st.sampled_from(MISTAKES), st.integers(0, 9), st.booleans())

    @settings(max_examples=6)
    @given(st.lists(step, min_size=2, max_size=5), st.randoms())
    def check(steps, random):
        course, kept, open_mistakes = new_course().post(HONEST), list(HONEST), []
        for n, (mistake, pick, refit_meanwhile) in enumerate(steps):
            correct, left = mistake(course, f"m{n}", pick)
            kept += left
            open_mistakes.insert(random.randint(0, len(open_mistakes)), correct)
            if refit_meanwhile:
                course.refit()
            if n < len(steps) - 1 and random.random() < 0.5:
                open_mistakes.pop()()
        for correct in open_mistakes:
            correct()
        assert course.catch_up().learning()["up_to_date"]
        assert gaps(view(course), view(new_course().post(kept).refit())).are_as_guaranteed()

    check()


@pytest.mark.parametrize("sql_backend", ["sqlite"], indirect=True)
def test_a_file_that_was_all_wrong_and_is_regraded_leaves_no_trace(new_course):
    course, clean = new_course(), new_course()
    for each in (course, clean):
        each.call("PUT", "/questions", [{"question_id": q, "skills": TAGS[q]} for q in TAGS])
    upload(course, [each | {"correct": False} for each in HONEST])
    upload(course, HONEST, overlap="same")
    upload(clean, HONEST)
    assert course.learning()["up_to_date"]
    assert gaps(view(course), view(clean)).are_as_guaranteed()


def test_erased_answers_leave_nothing_in_the_estimates(new_course):
    course = new_course().post(HONEST)
    erase, _ = copy_the_key(course, "m", 0)
    course.refit()
    erase()
    ours, theirs = course.catch_up(), new_course().post(HONEST).refit()
    stored = [each.database.read(caught_up).estimates.to_bytes() for each in (ours, theirs)]
    assert stored[0] == stored[1]


def test_with_learning_off_mastery_still_follows_a_correction(new_course):
    course, clean = new_course(), new_course()
    for each in (course, clean):
        each.call("PUT", "", {"learn": False})
    erase, _ = copy_the_key(course.post(HONEST), "m", 0)
    expected = view(clean.post(HONEST).refit())
    assert gaps(view(course.refit()), expected).mastery > 0.01
    erase()
    assert course.catch_up().learning()["up_to_date"]
    assert gaps(view(course), expected).are_as_guaranteed()


@pytest.mark.parametrize("sql_backend", ["sqlite"], indirect=True)
def test_a_refit_waits_for_no_training_and_no_large_refit(database, new_course, monkeypatch):
    large, small = new_course().post(HONEST), new_course().post(HONEST[:20])
    busy, go_on, fit = {"job": Event(), "refit": Event()}, Event(), refitting.fitted

    def hold(name):
        busy[name].set()
        go_on.wait(60)

    def fit_the_large_slowly(own, *rest):
        if own.course == large.database.course:
            hold("refit")
        return fit(own, *rest)

    monkeypatch.setattr("app.learning.worker.LANES", (range(50), upkeep.LANES[0][50:]))
    monkeypatch.setattr(refitting, "fitted", fit_the_large_slowly)
    monkeypatch.setattr(Worker, "_supervise", lambda *_: hold("job"))
    large.database.write(jobs.enqueue, {})
    large.call("DELETE", path_of(HONEST[0]))
    with Worker(database.shared, Settings()).in_background():
        try:
            assert all(each.wait(60) for each in busy.values())
            small.call("DELETE", path_of(HONEST[0]))
            wait_until(lambda: small.learning()["up_to_date"], "the refit", seconds=30)
            assert not large.learning()["up_to_date"]
        finally:
            go_on.set()
