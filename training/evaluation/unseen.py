"""Which of a log's learners a bundle was not trained on, as far as its manifest can tell.

A bundle names no learner, so this goes by the hold-out rule, the test fold and the counts.
"""

from dataclasses import replace

from ingest.log import Log
from models.bundle import Manifest
from training.data import holdout
from training.data.folds import folds_of, without_fold
from training.data.holdout_rule import RULE
from training.data.shaping import is_first_attempt


def left_out_fold(manifest: Manifest, log: Log, fold: int) -> bool:
    """Whether the bundle was trained on this log without this fold."""
    if manifest.holdout != RULE:
        return False
    log = replace(log, answers=log.answers.select("learner_id", "question_id", "fold"))
    if manifest.test_fold is not None:
        return manifest.test_fold == fold and _counts_match(manifest, without_fold(log, fold))
    # Without a recorded fold the counts decide, provided that they fit no other.
    return [f for f in folds_of(log) if _counts_match(manifest, without_fold(log, f))] == [fold]


def _counts_match(manifest: Manifest, log: Log) -> bool:
    """Whether training on this log, or on its first attempts, gives the manifest's counts."""
    training, stopping = (part.answers for part in holdout.split(log))
    counts = manifest.trained_on
    # Some models also learn from the learners that they stopped early on.
    return any(
        counts.learners == fitted["learner_id"].n_unique()
        and counts.answers in (len(fitted), len(fitted.filter(is_first_attempt())))
        for fitted in (training, training.vstack(stopping))
    )
