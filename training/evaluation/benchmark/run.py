"""Every round of every variant, of which only the unfinished are run."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

from ingest.log import Log
from models.interface import Device
from training.data.folds import check_fold, folds_of, with_folds
from training.evaluation.benchmark import store
from training.evaluation.benchmark.figures import mean_and_spread, shown
from training.evaluation.benchmark.rounds import run_round
from training.evaluation.study import Study
from training.evaluation.variants import Variant
from training.progress import Report


def run_benchmark(
    study: Study,
    variants: Sequence[Variant],
    out: Path,
    *,
    folds: Sequence[int] = (),
    device: Device = "auto",
    progress: Report = lambda _: None,
    say: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """Test on each of `folds`, or on all. Gives what it writes to `results.json`."""
    store.check_replaceable(out)
    log = with_folds(study.read(), study.seed)
    folds = sorted(set(folds)) or folds_of(log)
    for fold in folds:
        check_fold(log, fold)
    shared = {
        "release": version("ktserve"),
        "data": store.log_digest(log),
        "seed": study.seed,
        "window": study.window,
    }
    records: dict[str, list[dict[str, Any]]] = {variant.name: [] for variant in variants}
    for nth, (variant, fold) in enumerate(product(variants, folds), 1):
        title = f"Round {nth} of {len(variants) * len(folds)}, {variant.name} on fold {fold}"
        inputs = shared | {"model": variant.model, "settings": variant.settings, "fold": fold}
        folder = store.round_folder(inputs)
        if done := store.load_round(out / folder):
            title += ", from an earlier run"
        else:
            store.make_folder(out / folder)
            say(title)
            done = run_round(
                log,
                variant,
                fold,
                seed=study.seed,
                window=study.window,
                device=device,
                progress=progress,
            )
            store.save_round(out / folder, done._replace(record=inputs | done.record))
        say(f"{title}: AUC {shown(done.record['auc'], None)}")
        own = {name: value for name, value in done.record.items() if name not in inputs}
        records[variant.name].append({"fold": fold, **own, "folder": folder})

    models = [_summary(variant, records[variant.name]) for variant in variants]
    results = {
        "generator": store.GENERATOR,
        **(models[0] if len(models) == 1 else {}),
        **shared,
        "file": study.file.name,
        "question_bank": study.questions.name if study.questions else None,
        "first_attempts": study.first_attempts,
        "skills_as_questions": study.skills_as_questions,
        "folds": folds,
        "log": _counts(log),
        "models": models,
    }
    store.write_json(out / store.RESULTS, results)
    return results


def _summary(variant: Variant, rounds: list[dict[str, Any]]) -> dict[str, Any]:
    mean, spread = mean_and_spread(rounds)
    answers = sum(each["answers"] for each in rounds)
    return {**variant._asdict(), **mean, "answers": answers, "spread": spread, "rounds": rounds}


def _counts(log: Log) -> dict[str, int]:
    answered = log.answers.unique("question_id")
    return {
        "answers": len(log.answers),
        "learners": log.answers["learner_id"].n_unique(),
        "questions": len(answered),
        "skills": len({skill for skills in answered["skills"].to_list() for skill in skills}),
        "folds": len(folds_of(log)),
    }
