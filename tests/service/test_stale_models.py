"""A model that was trained on much that is gone gives way. The answers are simulated."""

import shutil
from threading import Event

import pytest

from app.learning import retrain
from app.learning.trained_on import trained_on
from app.learning.upkeep import Upkeep
from app.scheduler import Scheduler
from app.settings import Settings
from app.storage.control import courses, jobs, registry, workers
from app.storage.log import lessons, samples
from models.kinds import DEFAULT_MODEL
from tests.fixtures.bundles import tiny_settings
from tests.support.corrections import Course, as_sent, gaps
from tests.support.servers import wait_until
from training import promotion
from training.contest import Contest
from training.data.holdout_rule import is_held_out
from training.promotion import Verdict

ON_SQLITE = pytest.mark.parametrize("sql_backend", ["sqlite"], indirect=True)

BOTS = [f"bot{n}" for n in range(3)]
FLOOD = [
    {"learner_id": bot, "question_id": f"load{n % 30}", "correct": n % 2 == 0}
    for bot in BOTS
    for n in range(200)
]


@pytest.fixture
def honest(course):
    return as_sent(course.filter(course.answers["learner_id"].rle_id() < 30))


@pytest.fixture
def school(database, start_replica, honest, monkeypatch):
    monkeypatch.setattr(promotion, "FIRST_TRAINING", 500)
    monkeypatch.setattr(workers, "alive", lambda _: {"a worker": True})
    return Course(start_replica(), database.shared, "school").post(honest + FLOOD)


@pytest.fixture
def train(school, bundle_of, monkeypatch, tmp_path):
    """Runs the job that is due. It brings a model that is trained already, and its verdict."""

    def run(better=True, meanwhile=lambda: None, model=DEFAULT_MODEL, course=school):
        def copy(_, out, **__):
            shutil.copytree(bundle_of(model), out)
            meanwhile()

        monkeypatch.setattr(retrain, "train", copy)
        monkeypatch.setattr(Contest, "judge", lambda *_: Verdict(better, "As the test says."))
        Upkeep(school.database.shared, Settings()).schedule()
        claim = school.database.shared.write(jobs.claim_next)
        retrain.retrain(course.database, Settings(), claim, tmp_path / claim.token)
        course.catch_up()
        Upkeep(school.database.shared, Settings()).schedule()
        return course.database.read(jobs.get, claim.job_id)

    return run


def erase(school, learners=BOTS):
    for name in learners:
        school.call("DELETE", f"/learners/{name}")
    school.catch_up()


def active(school):
    return school.database.read(registry.deployed).active


def test_it_gives_way_and_the_course_is_trained_as_if_for_the_first_time(
    school, train, honest, start_replica
):
    version = train().model_version
    assert active(school) == version
    assert school.learning()["next_retraining"] == 2 * len(honest + FLOOD)

    erase(school)
    assert active(school) == "starter"
    assert [school.learning()[name] for name in ("next_retraining", "up_to_date")] == [500, False]
    clean = Course(start_replica(), school.database.shared, "clean").post(honest).refit()
    asked = [honest[0]["learner_id"]], [each["question_id"] for each in honest[:10]]
    assert gaps(school.view(*asked), clean.view(*asked)).are_as_guaranteed()
    clean.call("PUT", "", {"learn": False})

    train(better=False)
    assert school.learning()["up_to_date"]
    assert school.learning()["next_retraining"] == 2 * len(honest)


@ON_SQLITE
def test_a_training_after_a_correction_waits_for_no_slow_look_at_other_courses(
    school, train, monkeypatch
):
    train()
    looking, released, shared = Event(), Event(), school.database.shared
    monkeypatch.setattr(
        courses, "with_answers_since", lambda *_: looking.set() or (released.wait() and {})
    )
    chores = [chore._replace(every=0.1) for chore in Upkeep(shared, Settings()).chores()]
    with Scheduler().running(chores):
        try:
            assert looking.wait(30)
            erase(school)
            wait_until(lambda: shared.write(jobs.claim_next), "the training", seconds=30)
        finally:
            released.set()


@ON_SQLITE
def test_the_schedule_forgets_a_training_that_promoted_nothing(school, train):
    train(better=False)
    erase(school)
    assert school.learning()["next_retraining"] == 500


@ON_SQLITE
def test_a_few_answers_less_change_nothing(school, train, honest):
    version = train().model_version
    erase(school, [honest[0]["learner_id"]])
    assert active(school) == version
    assert school.learning()["up_to_date"]


@pytest.mark.parametrize("correction", ["regrade", "void"])
def test_one_question_can_be_much(correction, school, train):
    sent = [{"learner_id": f"l{n}", "question_id": "q", "correct": n % 2 == 0} for n in range(30)]
    school.post(sent)
    assert train().activated
    if correction == "regrade":
        school.call("POST", "/questions/q/regrade", {"to": "inverted"})
    else:
        school.call("PUT", "/questions", [{"question_id": "q", "void": True}])
    assert active(school.catch_up()) == "starter"


@ON_SQLITE
def test_an_operator_can_pin_it_and_is_told(school, train):
    version = train().model_version
    erase(school)
    assert school.call("POST", f"/admin/models/{version}/activate")["pinned"]
    assert active(school.catch_up()) == version
    assert [school.learning()[name] for name in ("stale_model", "up_to_date")] == [True, True]
    school.call("POST", "/admin/models/unpin")
    assert active(school.catch_up()) == "starter"
    assert not school.learning()["stale_model"]


def test_a_job_that_read_what_is_gone_starts_again(school, train):
    job = train(meanwhile=lambda: erase(school))
    assert (job.status, job.model_version, job.attempts) == ("queued", None, 0)
    assert not school.learning()["up_to_date"]


@ON_SQLITE
def test_the_next_training_is_of_the_kind_that_gave_way(school, train):
    school.call("POST", "/admin/retrain", {"model": "qdkt", "settings": tiny_settings("qdkt")})
    assert train(model="qdkt").activated
    erase(school)
    assert school.call("POST", "/admin/retrain")["request"]["model"] == "qdkt"


@ON_SQLITE
def test_questions_without_answers_do_not_count_against_a_new_model(school, train, monkeypatch):
    school.call("PUT", "/questions", [{"question_id": f"load{n}", "text": "?"} for n in range(30)])
    # The first model knows the bots' questions, and the second does not.
    monkeypatch.setattr(
        "models.runtime.bundle_model.BundleModel.knows",
        lambda model, name: model.version == active(school) or not name.startswith("load"),
    )
    assert train().activated
    school.call("PUT", "", {"learn": False})
    erase(school)
    assert school.learning()["stale_model"]
    school.call("POST", "/admin/retrain", {"model": "qdkt"})
    assert train(model="qdkt").activated


@ON_SQLITE
def test_an_inherited_model_stays_until_another_knows_the_coming_questions(
    school, train, honest, start_replica, monkeypatch
):
    inherited = train().model_version
    school.call("PUT", "", {"learn": False})
    spring = Course(start_replica(), school.database.shared, "spring", copy_from="school")
    answered = {each["question_id"] for each in honest}
    monkeypatch.setattr(
        "models.runtime.bundle_model.BundleModel.knows",
        lambda model, name: model.version == inherited or name in answered,
    )
    job = train(model="qdkt", course=spring.post(honest))
    assert (job.request["automatic"], active(spring)) == (True, inherited)
    assert "It knows only" in job.reason

    answered.update(each["question_id"] for each in FLOOD)
    assert train(model="qdkt", course=spring.post(FLOOD * 2)).activated


def test_a_refit_knows_which_answers_the_job_trained_on(school, train, monkeypatch):
    trained, to_train_on = [], Contest.to_train_on
    monkeypatch.setattr(Contest, "to_train_on", lambda c: trained.append(to_train_on(c)))
    stored = school.database.read(registry.get, train().model_version)
    stored.manifest["cutoff"] = school.database.read(jobs.latest, 1)[0].started_at.isoformat()
    flags = school.database.read(trained_on, stored)
    heads = school.database.read(samples.latest, 0, 10**6)
    logs = school.database.read(lessons.receipts, list(heads.values()))
    found = {name: n for name, own in zip(heads, logs, strict=True) if (n := sum(flags(name, own)))}
    assert found == dict(trained[0].answers.group_by("learner_id").len().rows())


def test_quality_counts_old_answers_that_come_later_unless_they_may_be_back(school, train, honest):
    def judged():
        return school.call("GET", "/admin/quality")["answers"]

    train()
    before = judged()
    school.post(
        [each | {"learner_id": "late", "event_id": f"{n}"} for n, each in enumerate(honest[:40])]
    )
    assert judged() == before + 40

    # The same answers come back under other ids, after the model has gone stale.
    erase(school, [*BOTS, "late", *{each["learner_id"] for each in honest}])
    again = [each | {"learner_id": f"new-{each['learner_id']}"} for each in honest]
    school.post(again)
    assert judged() == sum(is_held_out(each["learner_id"]) for each in again)
