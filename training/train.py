"""From a log to a bundle."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from pkgutil import resolve_name

import polars as pl
import polars.selectors
import safetensors.torch

from ingest.log import Log
from models.bundle import (
    CHECKPOINT,
    MANIFEST,
    VOCABULARY,
    Counts,
    Manifest,
    check_writable,
    checksums_of,
    new_bundle,
    version_of,
)
from models.errors import UserError
from models.interface import EXTRAS, Device
from models.kinds import DEFAULT_MODEL, KINDS, parse_settings
from models.networks.base import Network, Solved, Stacked
from models.runtime.bundle_model import load_model
from models.vocabulary import Vocabulary
from training.batches import answered_questions, has_extras, to_sequences
from training.data import holdout
from training.data.folds import check_learners_whole, without_fold
from training.data.holdout_rule import MIN_LEARNERS, RULE
from training.export import check_export, export, format_of
from training.fit import fit
from training.hardware import repeatable, torch_device
from training.progress import Progress, Report

MIN_ANSWERS = 50
MAX_SEED = 2**32 - 1


def train(
    log: Log,
    out: Path,
    *,
    model: str = DEFAULT_MODEL,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    device: Device = "auto",
    cutoff: datetime | None = None,
    progress: Report | None = None,
    test_fold: int | None = None,
) -> Manifest:
    """Write a bundle to `out` that has seen nothing of the held-out learners, or of `test_fold`."""
    if test_fold is not None:
        check_learners_whole(log, test_fold)
        log = without_fold(log, test_fold)
    # The split copies the answers, so it gets only the columns that training reads.
    extras = polars.selectors.by_name(EXTRAS, require_all=False)
    read = log.answers.select("learner_id", "question_id", "correct", "timestamp", extras)
    training, stopping = holdout.split(replace(log, answers=read))
    return train_on_split(
        training,
        stopping,
        out,
        model=model,
        settings=settings,
        seed=seed,
        device=device,
        cutoff=cutoff,
        progress=progress,
        holdout_rule=RULE,
        test_fold=test_fold,
    )


def train_on_split(
    training: Log,
    stopping: Log,
    out: Path,
    *,
    model: str = DEFAULT_MODEL,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    device: Device = "auto",
    cutoff: datetime | None = None,
    progress: Report | None = None,
    holdout_rule: str | None = None,
    test_fold: int | None = None,
) -> Manifest:
    """Fit on `training`, stop early on `stopping`, and write a checked bundle to `out`."""
    parsed = parse_settings(model, settings or {})
    if not 0 <= seed <= MAX_SEED:
        raise UserError(f"The seed must be from 0 to {MAX_SEED}.")
    _check_enough(training, stopping)
    report = progress or (lambda _: None)
    where = torch_device(device)
    check_writable(out)
    with repeatable(seed, where):
        report(Progress("preparing"))
        kind: type[Network] = resolve_name(KINDS[model].network)
        fitted_on = training
        if issubclass(kind, Solved | Stacked):
            fitted_on = replace(training, answers=pl.concat([training.answers, stopping.answers]))
        texts = dict(training.questions.select("question_id", "text").iter_rows())
        vocabulary = Vocabulary(answered_questions(fitted_on), texts, extras=has_extras(fitted_on))
        network, epoch, figures = fit(
            kind(vocabulary, parsed),
            to_sequences(training, vocabulary),
            to_sequences(stopping, vocabulary),
            parsed,
            seed,
            where,
            report,
        )

        report(Progress("exporting"))
        # Cloned, since on CUDA an LSTM's weights share one buffer, which safetensors refuses.
        weights = {name: weight.clone() for name, weight in network.state_dict().items()}
        files = export(network) | {
            VOCABULARY: vocabulary.to_json(),
            CHECKPOINT: safetensors.torch.save(weights),
        }

    checksums = checksums_of(files)
    manifest = Manifest(
        format_version=format_of(files),
        version=version_of(checksums),
        model=model,
        granularity=KINDS[model].granularity,
        settings=parsed.model_dump(mode="json"),
        seed=seed,
        created_at=datetime.now(UTC),
        trained_on=Counts(
            answers=len(fitted_on.answers),
            learners=fitted_on.answers["learner_id"].n_unique(),
            questions=len(vocabulary.questions),
            skills=len(vocabulary.skills),
        ),
        epochs=epoch,
        metrics=figures,
        holdout=holdout_rule,
        test_fold=test_fold,
        cutoff=cutoff,
        checksums=checksums,
    )
    with new_bundle(out) as draft, repeatable(seed, where):
        for name, content in files.items():
            (draft / name).write_bytes(content)
        (draft / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
        check_export(network, vocabulary, load_model(draft))
    return manifest


def _check_enough(training: Log, stopping: Log) -> None:
    answers = training.answers
    learners = answers["learner_id"].n_unique()
    if learners < MIN_LEARNERS or len(answers) < MIN_ANSWERS or stopping.answers.is_empty():
        raise UserError(
            f"Too little data to train. Once some learners are set aside for testing, "
            f"{len(answers):,} answers from {learners:,} learners are left, and training needs "
            f"at least {MIN_ANSWERS} from {MIN_LEARNERS}."
        )
    if answers["correct"].n_unique() == 1:
        result = "right" if answers["correct"][0] else "wrong"
        raise UserError(
            f"Every answer to train on is {result}, so the model would be a constant. "
            "Training needs both right and wrong answers."
        )
