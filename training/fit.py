"""The training loop, the same for every network."""

import math
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch

from models.errors import UserError
from models.interface import Probabilities
from models.networks.base import Network, State
from models.sequences import Sequences
from models.settings import Settings
from training.batches import Batch, Lanes
from training.metrics import metrics
from training.progress import Progress, Report

# A small log gets smaller batches, so that an epoch has about this many steps.
_MIN_STEPS = 32
_MIN_LANES = 4
_SCORING_LANES = 256
_STEPS_PER_REPORT = 20
# Less than this off the log loss does not renew the patience.
_MIN_GAIN = 1e-4
_MIN_SPREAD = 1e-5


class Fitted(NamedTuple):
    network: Network
    epoch: int
    metrics: dict[str, Any]


def fit(
    network: Network,
    training: Sequences,
    stopping: Sequences,
    settings: Settings,
    seed: int,
    device: torch.device,
    report: Report,
) -> Fitted:
    """Train until the log loss of `stopping` no longer falls. Gives the best epoch, on the CPU."""
    random = np.random.default_rng(seed)
    average = deepcopy(network).to(device).eval()
    network.to(device).train()
    optimizer = network.optimizer(settings.learning_rate)
    windows = int(np.ceil(np.diff(training.starts) / settings.window).sum())
    lane_count = min(settings.batch_size, max(_MIN_LANES, windows // _MIN_STEPS))
    scoring = Lanes(stopping, _SCORING_LANES, settings.window, random)

    best: tuple[dict[str, torch.Tensor], int, dict[str, Any], float] | None = None
    to_beat, gained_at = math.inf, 0
    for epoch in range(1, settings.epochs + 1):
        lanes = Lanes(training, lane_count, settings.window, random)
        # One divisor for all batches, so that an answer in a thin one counts no more than others.
        batch_answers = len(training) / len(lanes)
        state = network.initial_state(lanes.count)
        for step, batch in enumerate(lanes.batches(device)):
            if step % _STEPS_PER_REPORT == 0:
                report(Progress("training", step / len(lanes), epoch))
            loss, state = network.loss(_carried(state, batch), batch.answers, batch.real)
            optimizer.zero_grad()
            (loss / batch_answers).backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            # What is scored and kept is a moving average of the weights, over up to an epoch.
            steps = (epoch - 1) * len(lanes) + step
            _blend(average, network, 1 / min(1 + steps / 4, len(lanes)))

        probabilities = _score(average, scoring, len(stopping), device)
        if not np.isfinite(probabilities).all():
            raise UserError(
                f"Training diverged: epoch {epoch} ended in NaN. Try a lower learning_rate."
            )
        figures = metrics(stopping.correct, probabilities)
        report(Progress("training", 1.0, epoch, figures["log_loss"], figures["auc"]))
        if best is None or figures["log_loss"] < best[2]["log_loss"]:
            best = deepcopy(average.state_dict()), epoch, figures, float(np.ptp(probabilities))
        if figures["log_loss"] < to_beat:
            to_beat, gained_at = figures["log_loss"] - _MIN_GAIN, epoch
        if epoch - gained_at >= settings.patience:
            break

    assert best is not None
    weights, epoch, figures, spread = best
    if spread < _MIN_SPREAD:
        raise UserError(
            "Training ended in a constant: the model predicts the same for every answer. "
            "It needs more answers from each learner, or another learning_rate."
        )
    average.load_state_dict(weights)
    return Fitted(average.cpu(), epoch, figures)


def _carried(state: State, batch: Batch) -> State:
    """The state of the lanes that go on, cut from its past, and empty for each new learner."""
    carried = {name: part.detach()[: len(batch.fresh)].clone() for name, part in state.items()}
    for part in carried.values():
        part[batch.fresh] = 0
    return carried


@torch.no_grad()
def _blend(average: Network, network: Network, share: float) -> None:
    for mean, weight in zip(average.parameters(), network.parameters(), strict=True):
        if weight.requires_grad:
            mean.lerp_(weight, share)


@torch.no_grad()
def _score(network: Network, lanes: Lanes, answers: int, device: torch.device) -> Probabilities:
    network.finish()
    probabilities = np.empty(answers, np.float32)
    state = network.initial_state(lanes.count)
    for batch in lanes.batches(device):
        logits, state = network.advance(_carried(state, batch), batch.answers)
        real = batch.real.cpu().numpy()
        probabilities[batch.places[real]] = logits.sigmoid().cpu().numpy()[real]
    return probabilities
