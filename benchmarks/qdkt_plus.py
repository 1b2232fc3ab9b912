"""The studies in docs/qdkt-plus.md. Run as `python -m benchmarks.qdkt_plus STUDY`."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from resource import RUSAGE_SELF, getrusage
from tempfile import TemporaryDirectory
from time import process_time, thread_time
from timeit import repeat
from typing import Annotated, Any
from unittest.mock import patch

import numpy as np
import polars as pl
import typer
from sklearn.metrics import roc_auc_score

from ingest.files import read_log
from ingest.log import Log
from models.bundle import read_questions
from models.interface import EXTRAS, Interaction, Model, Probabilities, Question
from models.networks.plus.difficulty import Difficulties
from models.runtime.bundle_model import load_model
from training.data.folds import folds_of, split_round
from training.data.simulate import simulate_course
from training.evaluation.evaluate import predict_log
from training.evaluation.metrics import calibration_error, metrics
from training.progress import Progress
from training.train import train, train_on_split

PLUS = "qdkt-plus"
_SITTING = 1800

cli = typer.Typer(help=__doc__, add_completion=False)
Names = Annotated[list[str] | None, typer.Option()]


@cli.command()
def small(log: Path, learners: list[int], fold: int = 1, draws: int = 1) -> None:
    """Both models on so many learners in all, of whom a fifth decide when to stop."""
    training, _, test = split_round(read_log(log), fold)
    for count in learners:
        for seed in range(draws):
            chosen = _sample(training.answers["learner_id"], count, seed)
            parts = chosen[count // 5 :], chosen[: count // 5]
            thinned = [training.filter(pl.col("learner_id").is_in(part)) for part in parts]
            for model in ("logistic", PLUS):
                chances = predict_log(_trained(*thinned, model), test)
                _report(log, test, chances, learners=count, draw=seed, model=model)


@cli.command()
def new_questions(log: Path, fold: int = 1) -> None:
    """Hide each fifth of the questions from training in turn, and score the test answers to it."""
    whole = read_log(log)
    questions = _sample(whole.questions["question_id"], len(whole.questions), 0)
    *parts, test = split_round(whole, fold)
    ours, by_skill = np.empty((2, len(test.answers)), np.float32)
    for fifth in np.array_split(questions, 5):
        hidden = pl.col("question_id").is_in(fifth.tolist())
        training, stopping = (part.filter(~hidden) for part in parts)
        rows = test.answers.select(hidden).to_series().to_numpy()
        ours[rows] = predict_log(_trained(training, stopping), test)[rows]
        seen = pl.concat([training.answers, stopping.answers])
        rates = dict(seen.explode("skills").group_by("skills").agg(pl.mean("correct")).rows())
        overall = seen["correct"].mean()
        by_skill[rows] = [
            np.mean([rates.get(skill, overall) for skill in skills or [None]])
            for skills in test.answers.filter(hidden)["skills"].to_list()
        ]
    _report(log, test, by_skill, model="skill's success rate")
    _report(log, test, ours, model=PLUS)


@cli.command()
def time(log: Path, fold: int = 1) -> None:
    """Train without times, train with them, and read with `at` after each break."""
    parts = split_round(read_log(log), fold)
    test, model = parts[2], _trained(*parts[:2])
    untimed = [_with(part, timestamp=pl.lit(None, pl.Datetime("us", "UTC"))) for part in parts]
    plain = predict_log(model, test)
    readings = {
        "trained without times": predict_log(_trained(*untimed[:2]), untimed[2]),
        "times withheld in service": predict_log(model, untimed[2]),
        "plain read": plain,
        "read with at": plain.copy(),
    }
    places, later = zip(*_after_breaks(model, test), strict=True)
    readings["read with at"][list(places)] = later
    breaks = replace(test, answers=test.answers[list(places)])
    for name, chances in readings.items():
        _report(log, test, chances, reading=name, of="all answers")
        _report(log, breaks, chances[list(places)], reading=name, of="answers after a break")


@cli.command()
def extras(log: Path, folds: Annotated[list[int] | None, typer.Option("--fold")] = None) -> None:
    """Train without scores, durations and hints, train with them, and withhold them in service."""
    whole = read_log(log)
    for fold in folds or folds_of(whole):
        parts = split_round(whole, fold)
        bare = [replace(part, answers=part.answers.drop(EXTRAS, strict=False)) for part in parts]
        model = _trained(*parts[:2])
        readings = {
            "trained without": predict_log(_trained(*bare[:2]), bare[2]),
            "with": predict_log(model, parts[2]),
            "withheld in service": predict_log(model, bare[2]),
        }
        for name, chances in readings.items():
            _report(log, parts[2], chances, fold=fold, extras=name)


@cli.command()
def parts(log: Path, fold: int = 1, only: Names = None) -> None:
    """Take away one part at a time."""
    split = split_round(read_log(log), fold)
    network = "models.networks.plus.network"
    removals: dict[str, AbstractContextManager[Any]] = {
        "nothing": nullcontext(),
        "network": patch("models.networks.adam.AdamW.step"),
        "out-of-fold": patch.object(Difficulties, "on", lambda self, _: self),
        "id-order": nullcontext(),
        "own-vectors": patch(f"{network}._MAX_OWN_VECTORS", 1),
        "trace": patch.multiple(network, _TRACE_IN_LOGIT=0, _TRACE_IN_GATE=0),
        "closing": patch("training.fit._CLOSING_RATE", 0),
    }
    for name in only or removals:
        training, stopping, test = map(_hashed_ids, split) if name == "id-order" else split
        with removals[name]:
            model = _trained(training, stopping)
        _report(log, test, predict_log(model, test), without=name)


@cli.command()
def bootstrap(ours: Path, other: Path, draws: int = 200) -> None:
    """The gain in AUC between two predictions.parquet of `ktserve benchmark`, paired by learner."""
    first, second = pl.read_parquet(ours), pl.read_parquet(other)
    learner, random = first["learner"].to_numpy(), np.random.default_rng(0)
    if not first["correct"].equals(second["correct"]):
        raise typer.BadParameter("The two files are not of the same answers.")
    count, aucs = learner.max() + 1, []
    for _ in range(draws):
        weights = np.bincount(random.integers(count, size=count), minlength=count)[learner]
        aucs.append(
            [
                roc_auc_score(each["correct"], each["probability"], sample_weight=weights)
                for each in (first, second)
            ]
        )
    auc, other_auc = np.transpose(aucs)
    ranges = {"auc": auc, "gain": auc - other_auc}
    print({name: np.quantile(each, [0.025, 0.975]).round(4) for name, each in ranges.items()})


@cli.command()
def scale(answers: int) -> None:
    """One epoch on a simulated log. The peak memory includes the simulation's."""
    log = simulate_course(learners=answers // 80, questions=5000, skills=100)
    marks = {}

    def mark(progress: Progress) -> None:
        marks.setdefault("scored" if progress.log_loss else progress.stage, process_time())

    with TemporaryDirectory() as scratch, patch("training.fit._CLOSING_RATE", 0):
        train(log, Path(scratch, "bundle"), settings={"epochs": 1}, device="cpu", progress=mark)
    figures = {
        "answers": len(log.answers),
        "first_stage_cpu_seconds": round(marks["training"] - marks["preparing"], 1),
        "epoch_cpu_seconds": round(marks["scored"] - marks["training"], 1),
        "peak_gb": round(getrusage(RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2),
    }
    print(json.dumps(figures))


@cli.command()
def speed(bundles: list[Path], rounds: int = 10) -> None:
    """Median processor time of a call. The bundles take turns, to meet the same noise."""
    calls = {
        (bundle.name, name): call for bundle in bundles for name, call in _calls(bundle).items()
    }
    times = [
        [np.median(repeat(call, timer=thread_time, repeat=9, number=1)) for call in calls.values()]
        for _ in range(rounds)
    ]
    for (bundle, name), seconds in zip(calls, np.median(times, 0), strict=True):
        print(json.dumps({"bundle": bundle, "call": name, "microseconds": round(seconds * 1e6)}))


def _calls(bundle: Path) -> dict[str, Callable[[], object]]:
    model, bank, random = load_model(bundle), read_questions(bundle), np.random.default_rng(0)

    def histories(count: int, length: int) -> list[list[Interaction]]:
        drawn = random.integers(len(bank), size=(count, length))
        return [[Interaction(*bank[n], random.random() < 0.65) for n in row] for row in drawn]

    states = model.advance([model.initial_state()] * 1000, histories(1000, 5))
    veteran = model.advance(states[:1], histories(1, 20_000))
    one, fifty = histories(1000, 1), histories(20, 50)
    some = [[Question(*answer[:2]) for answer in row] for row in histories(64, 20)]
    return {
        "1 state, 1 answer": lambda: model.advance(states[:1], one[:1]),
        "the same after 20,000 answers": lambda: model.advance(veteran, one[:1]),
        "64 states, 1 answer": lambda: model.advance(states[:64], one[:64]),
        "1,000 states, 1 answer": lambda: model.advance(states, one),
        "20 states, 50 answers": lambda: model.advance(states[:20], fifty),
        "1 state, 20 questions": lambda: model.predict(states[:1], some[:1]),
        "64 states, 20 questions": lambda: model.predict(states[:64], some),
        "1 state, all questions": lambda: model.predict(states[:1], [bank]),
    }


def _trained(training: Log, stopping: Log, model: str = PLUS) -> Model:
    with TemporaryDirectory() as scratch:
        train_on_split(training, stopping, Path(scratch, "bundle"), model=model, device="cpu")
        return load_model(Path(scratch, "bundle"))


def _after_breaks(model: Model, log: Log) -> Iterator[tuple[int, float]]:
    """The place of each answer that follows a break, and its chance when read at its own time."""
    first = 0
    for history in log.histories():
        states, done = [model.initial_state()], 0
        times = np.array([answer.time for answer in history], float)
        for step in (np.flatnonzero(np.diff(times) > _SITTING) + 1).tolist():
            states, done = model.advance(states, [history[done:step]]), step
            asked = Question(*history[step][:2])
            yield first + step, model.predict(states, [[asked]], [times[step]])[0][0]
        first += len(history)


def _sample(ids: pl.Series, count: int, seed: int) -> list[str]:
    return ids.unique().sort().sample(count, shuffle=True, seed=seed).to_list()


def _with(log: Log, **columns: pl.Expr) -> Log:
    return replace(log, answers=log.answers.with_columns(**columns))


def _hashed_ids(log: Log) -> Log:
    hashes = {id_: sha256(id_.encode()).hexdigest() for id_ in log.questions["question_id"]}
    hashed = pl.col("question_id").replace_strict(hashes)
    return Log(log.answers.with_columns(hashed), log.questions.with_columns(hashed))


def _report(path: Path, log: Log, chances: Probabilities, **labels: object) -> None:
    correct = log.answers["correct"].to_numpy()
    figures = metrics(correct, chances) | {"calibration_error": calibration_error(correct, chances)}
    kept = {name: round(figures[name], 4) for name in figures if name not in ("accuracy", "rmse")}
    print(json.dumps({"log": path.name, **labels, **kept}), flush=True)


if __name__ == "__main__":
    cli()
