"""One retraining job, from the stored log to the decision. It runs in a process of its own."""

import time
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path

import polars as pl

from app.answers.clock import to_micros
from app.errors import UnavailableError
from app.inference.estimates import caught_up
from app.learning.comparison import unless_it_knows_less
from app.learning.request import RetrainRequest
from app.learning.schedule import why_not_learning
from app.registry.bundles import Bundles
from app.settings import Settings
from app.storage.catalogue import borrowed_questions, questions
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.control import estimates, jobs, registry, serving, trainings
from app.storage.control.jobs import Claim
from app.storage.control.registry import StoredModel
from app.storage.log import renamed, stored_log
from ingest.limits import EARLIEST_TIME
from ingest.log import Log
from models.errors import BundleError
from models.interface import Model
from models.live.model import Live
from models.runtime.bundle_model import load_model
from models.starter import Starter
from training.contest import ARRIVAL, Contest
from training.data.holdout_rule import RULE, is_held_out
from training.progress import Progress
from training.promotion import Verdict
from training.train import train

# More would take longer and not change the verdict.
_MAX_JUDGED_ANSWERS = 300_000
_REPORT_SECONDS = 0.5
_GIVEN_AT = pl.coalesce("timestamp", "received_at")
_MOMENT, _PLACE = "moment", "place"


def retrain(database: CourseDatabase, settings: Settings, claim: Claim, scratch: Path) -> None:
    request = RetrainRequest.model_validate(
        {name: value for name, value in claim.request.items() if name != "automatic"}
    )
    report = _Reporter(database, claim)
    bundles = Bundles(database, settings)
    active = database.read(registry.get, database.read(registry.deployed).active)

    report(Progress("reading the log"))
    cutoff = datetime.now(UTC)
    learns = not database.read(why_not_learning, settings)
    log, tally = database.snapshot(
        lambda c: (_read(c, request, active, learns=learns), trainings.count(c, to_micros(cutoff)))
    )
    old, obstacle = _opponent(bundles, active, settings)
    served = Live(old, database.read(caught_up).estimates if learns else None)
    contest = Contest(log, served, _existed_for(active))
    first_withheld = log.answers.filter(pl.col(ARRIVAL) == contest.cutoff).select(_MOMENT, _PLACE)
    withheld_from = next(first_withheld.iter_rows(), None)
    database.write(jobs.amend, claim, tally=tally.as_json(), withheld_from=withheld_from)
    out = scratch / "bundle"
    train(
        contest.to_train_on(),
        out,
        model=claim.request["model"],
        settings=request.settings,
        device=settings.device,
        cutoff=cutoff,
        progress=report,
    )

    report(Progress("comparing"))
    new = load_model(out, settings.device)
    verdict = Verdict(False, obstacle) if obstacle else contest.judge(new)
    in_use = database.snapshot(_questions_in_use, active, tally)
    verdict = unless_it_knows_less(verdict, new, old, in_use)

    staged = bundles.stage(out, claim)
    version = staged.manifest.version

    def conclude(connection: CourseConnection) -> None:
        # The claim is checked in the same transaction, so a cancelled job adds no version.
        if jobs.amend(connection, claim, model_version=version, metrics=verdict.metrics):
            registry.deployed(connection, lock=True)
            if not registry.has(connection, version):
                staged.register(connection, automatic=claim.request.get("automatic", False))
            activated, reason = _decide(connection, claim, version, active, request, verdict)
            done = asdict(Progress("done", 1.0))
            jobs.finish(connection, claim, "succeeded", reason, activated=activated, progress=done)
            trainings.drop_unused(connection)

    database.write(conclude)


def _opponent(
    bundles: Bundles, active: StoredModel, settings: Settings
) -> tuple[Model, str | None]:
    """The active model, and why there is no fair comparison with it, if so."""
    if active.manifest is not None and active.manifest["holdout"] != RULE:
        reason = f"No fair comparison: {active.version} may have been trained on any learner."
        return Starter(), reason
    try:
        return bundles.load(active.version, settings.device), None
    except BundleError as error:
        return Starter(), f"No comparison with {active.version}: {error}"


def _existed_for(active: StoredModel) -> pl.Expr:
    """The answers that it may have been trained on. Its file may have been imported afterwards."""
    if active.manifest is None:
        return pl.lit(False)
    since = pl.col("received_at") if active.manifest["cutoff"] else _GIVEN_AT
    return since <= active.trained_until()


def _read(
    connection: CourseConnection, request: RetrainRequest, active: StoredModel, *, learns: bool
) -> Log:
    """The learners to train on, and the held-out ones, whom the request's limits do not thin."""
    roster = stored_log.roster(connection)
    held = {learner: None for learner in roster if is_held_out(learner)}
    trained = [learner for learner in roster if learner not in held][: request.max_learners]
    made = active.trained_until()
    seen = renamed.since(connection, made) if made else set()
    judged = [learner for learner in held if learner not in seen]

    def within(answers: int | None, learner_ids: list[str]) -> list[str]:
        sizes = accumulate(roster[learner].interactions for learner in learner_ids)
        return learner_ids[: sum(size <= answers for size in sizes) if answers else None]

    chosen = within(request.max_answers, trained) + within(_MAX_JUDGED_ANSWERS, judged)
    log = stored_log.read_log(connection, {learner: roster[learner] for learner in chosen})
    answers = log.answers.filter((request.since or EARLIEST_TIME).astimezone(UTC) <= _GIVEN_AT)
    if learns:
        tags = log.questions.select("question_id", "skills")
        answers = answers.drop("skills").join(tags, on="question_id", maintain_order="left")
    # Among answers of one moment, as in a file without times, learners go side by side.
    answers = answers.with_columns(
        _GIVEN_AT.cum_max().over("learner_id").dt.epoch("us").alias(_MOMENT),
        (pl.int_range(pl.len()) * trainings.PLACES // pl.len()).over("learner_id").alias(_PLACE),
    )
    arrival = pl.arg_sort_by(_MOMENT, _PLACE, maintain_order=True).arg_sort()
    return Log(answers.with_columns(arrival.alias(ARRIVAL)), log.questions)


def _questions_in_use(
    connection: CourseConnection, active: StoredModel, read: trainings.Tally
) -> list[str]:
    """What a model of this log knows of a question that has no answers left is worth nothing."""
    names = [q.question_id for q in questions.all_without_text(connection) if q.in_use]
    if trainings.behind(connection, active.version) is None:
        return names
    answered = {question_id for question_id, *_ in read.cells}
    return [name for name in names if name in answered]


def _decide(
    connection: CourseConnection,
    claim: Claim,
    version: str,
    active: StoredModel,
    request: RetrainRequest,
    verdict: Verdict,
) -> tuple[bool, str]:
    if version == active.version:
        return False, "Training gave the very model that was active, so nothing changed."
    if not request.activate:
        return False, f"Not activated, as asked. {verdict.reason}"
    if claim.request.get("automatic") and not serving.read(connection).learn:
        return False, f"Not activated: this course's learning is now turned off. {verdict.reason}"
    if not verdict.better:
        return False, f"Not activated. {verdict.reason}"
    found = registry.promote(
        connection, version, replacing=active.version, by=f"job:{claim.job_id}"
    )
    if found.pinned:
        cause = f"{found.active} was pinned when this job ended"
    elif found.active != active.version:
        cause = f"{found.active} became active while this job ran"
    else:
        # Retraining takes no question away from learners.
        borrowed_questions.keep(connection)
        estimates.outdate(connection)
        return True, f"Activated. {verdict.reason}"
    return False, f"Not activated: {cause}. {verdict.reason}"


class _Reporter:
    """Stores progress now and then. Training goes on if the database is away."""

    def __init__(self, database: CourseDatabase, claim: Claim) -> None:
        self._database = database
        self._claim = claim
        self._stage = ""
        self._due = 0.0

    def __call__(self, progress: Progress) -> None:
        if progress.stage != self._stage or time.monotonic() >= self._due:
            with suppress(UnavailableError):
                self._database.write(jobs.amend, self._claim, progress=asdict(progress))
            self._stage, self._due = progress.stage, time.monotonic() + _REPORT_SECONDS
