"""Each model's predictions over one log."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ingest.log import Log
from models.errors import UserError
from models.interface import Device, Model, Probabilities
from models.kinds import KINDS, parse_settings
from models.runtime.bundle_model import load_model
from models.starter import STARTER
from training.contest import ARRIVAL
from training.evaluation.backtest.course import Course, Retraining
from training.evaluation.backtest.elo import ELO, elo
from training.extra import check_train_extra
from training.progress import PLAYING, Progress, Report


class Entrant(NamedTuple):
    """`name` is what the report calls it. `model` is `elo`, `starter` or one to retrain."""

    name: str
    model: str
    settings: Mapping[str, str]

    def check(self) -> None:
        if self.model in KINDS:
            parse_settings(self.model, self.settings)
            check_train_extra()
        elif self.model not in (ELO, STARTER):
            choices = ", ".join([ELO, STARTER, *KINDS])
            raise UserError(f"There is no model {self.model!r}. Choose from {choices}.")
        elif self.settings:
            raise UserError(f"{self.model} has no settings.")


class Outcome(NamedTuple):
    name: str
    probabilities: Probabilities  # In order of arrival.
    model_version: str  # Of the model that was active at the end.
    retrainings: list[Retraining]


def run_backtest(
    log: Log,
    entrant: Entrant,
    *,
    learn: bool = True,
    device: Device = "auto",
    progress: Report = lambda _: None,
    retrained: Callable[[Retraining], None] = lambda _: None,
) -> Outcome:
    """`log` comes from `in_arrival_order`. Without `learn`, a service would only run `starter`."""
    if entrant.model == ELO:
        answers = log.answers.sort(ARRIVAL).select("learner_id", "question_id", "skills", "correct")
        return Outcome(entrant.name, elo(answers.iter_rows()), ELO, [])
    trainer = partial(_train, entrant, device, progress) if entrant.model in KINDS else None
    course = Course(log, trainer, learn=learn)
    chances = course.run(
        lambda done: progress(Progress(PLAYING, done / len(log.answers))), retrained
    )
    return Outcome(entrant.name, chances, course.model.version, course.retrainings)


def _train(entrant: Entrant, device: Device, progress: Report, log: Log) -> Model:
    from training.train import train

    with TemporaryDirectory(prefix="ktserve-backtest-") as scratch:
        out = Path(scratch) / "bundle"
        train(
            log,
            out,
            model=entrant.model,
            settings=entrant.settings,
            device=device,
            progress=progress,
        )
        return load_model(out, device)
