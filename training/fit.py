"""The training loop, the same for every network."""

import math
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from models.errors import UserError
from models.interface import Probabilities
from models.networks.base import Network, Stacked, State
from models.networks.sequences import Sequences
from models.settings import NoSettings, Settings
from models.vocabulary import Indices
from training.batches import Batch, Lanes
from training.evaluation.metrics import metrics
from training.progress import Progress, Report

# A small log gets smaller batches, so that an epoch has about this many steps.
_MIN_STEPS = 32
_MIN_LANES = 4
_SCORING_LANES = 256
_STEPS_PER_REPORT = 20
# Less than this off the log loss does not renew the patience.
_MIN_GAIN = 1e-4
# On this many stopping answers, one epoch without a gain is seldom chance.
_STEADY_ANSWERS = 5000
_MIN_SPREAD = 1e-5
# Less than this off the stopping learners' log loss may well be chance.
_MIN_GAIN_OF_EXTRAS = 5e-4
# A stacked network ends with passes over all learners, in which the stopping ones catch up. Past
# its best epoch it overfits, so the passes are in proportion to the answers that are new to it.
_CLOSING_VISITS = 3
_CLOSING_RATE, _MAX_CLOSING_SHARE = 1.6, 0.4


class Fitted(NamedTuple):
    """`metrics` are of the stopping learners, from before any weight was trained on them."""

    network: Network
    epoch: int
    metrics: dict[str, Any]


class _Part(NamedTuple):
    """Some learners and, for a stacked network, the features of their answers."""

    sequences: Sequences
    features: Tensor | None = None


def fit(
    network: Network,
    training: Sequences,
    stopping: Sequences,
    settings: NoSettings,
    seed: int,
    device: torch.device,
    report: Report,
) -> Fitted:
    """Train until the log loss of `stopping` no longer falls. Gives the best epoch, on the CPU."""
    random = np.random.default_rng(seed)
    if not isinstance(settings, Settings):
        return _solve(network, training, stopping, seed, random)
    if not isinstance(network, Stacked):
        network.prepare(training, seed)
        descent = _Descent(network, settings, device, random, report)
        epoch, figures = descent.until_stopped(_Part(training), _Part(stopping))
        return Fitted(descent.average.cpu(), epoch, figures)

    everyone, count, learners = training.joined(stopping), len(training), len(training.starts) - 1
    features = network.solve(everyone, learners, seed)
    descent = _Descent(network, settings, device, random, report)
    unseen = _Part(stopping, features[count:])
    epoch, figures = descent.until_stopped(_Part(training, features[:count]), unseen)
    if stopping.extras.size:
        plain = deepcopy(descent.average)
        assert isinstance(plain, Stacked)
        plain.ignore_extras()
        lanes = Lanes(stopping, _SCORING_LANES, settings.window, np.random.default_rng(seed))
        without = metrics(stopping.correct, _score(plain, unseen, lanes, device))
        if without["log_loss"] < figures["log_loss"] + _MIN_GAIN_OF_EXTRAS:
            descent.average, figures = plain, without
    network.load_state_dict(descent.average.state_dict())
    visits = np.repeat([1, _CLOSING_VISITS], [learners, len(stopping.starts) - 1])
    share = min(_CLOSING_RATE * len(stopping) / len(everyone), _MAX_CLOSING_SHARE)
    for _ in range(math.ceil(epoch * share)):
        descent.run_epoch(_Part(everyone, features), visits)
    return Fitted(descent.average.cpu(), epoch, figures)


def _solve(
    network: Network,
    training: Sequences,
    stopping: Sequences,
    seed: int,
    random: np.random.Generator,
) -> Fitted:
    network.prepare(training, seed)
    lanes = Lanes(stopping, _SCORING_LANES, Settings().window, random)
    probabilities = _score(network.eval(), _Part(stopping), lanes, torch.device("cpu"))
    _check_spread(float(np.ptp(probabilities)))
    network.prepare(training.joined(stopping), seed)
    return Fitted(network, 1, metrics(stopping.correct, probabilities))


class _Descent:
    """What is scored and kept is `average`, a moving average of the weights over up to an epoch."""

    def __init__(
        self,
        network: Network,
        settings: Settings,
        device: torch.device,
        random: np.random.Generator,
        report: Report,
    ) -> None:
        self.average = deepcopy(network).to(device).eval()
        self._network = network.to(device).train()
        self._optimizer = network.optimizer(settings.learning_rate)
        self._settings, self._device, self._random, self._report = settings, device, random, report
        self._epochs = 0

    def until_stopped(self, training: _Part, stopping: _Part) -> tuple[int, dict[str, Any]]:
        """Leave the best epoch in `average`, and give its number and figures."""
        settings = self._settings
        scoring = Lanes(stopping.sequences, _SCORING_LANES, settings.window, self._random)
        best: tuple[dict[str, Tensor], int, dict[str, Any], float] | None = None
        patience = settings.patience or (1 if len(stopping.sequences) >= _STEADY_ANSWERS else 2)
        to_beat, gained_at = math.inf, 0
        for epoch in range(1, settings.epochs + 1):
            self.run_epoch(training)
            probabilities = _score(self.average, stopping, scoring, self._device)
            if not np.isfinite(probabilities).all():
                raise UserError(f"Training diverged in epoch {epoch}. Try a lower `learning_rate`.")
            figures = metrics(stopping.sequences.correct, probabilities)
            self._report(Progress("training", 1.0, epoch, figures["log_loss"], figures["auc"]))
            if best is None or figures["log_loss"] < best[2]["log_loss"]:
                spread = float(np.ptp(probabilities))
                best = deepcopy(self.average.state_dict()), epoch, figures, spread
            if figures["log_loss"] < to_beat:
                to_beat, gained_at = figures["log_loss"] - _MIN_GAIN, epoch
            if epoch - gained_at >= patience:
                break

        assert best is not None
        weights, epoch, figures, spread = best
        _check_spread(spread)
        self.average.load_state_dict(weights)
        return epoch, figures

    def run_epoch(self, part: _Part, visits: Indices | int = 1) -> None:
        network, settings, sequences = self._network, self._settings, part.sequences
        windows = int(np.ceil(np.diff(sequences.starts) / settings.window).sum())
        most = min(windows // _MIN_STEPS, int(settings.batch_share * (len(sequences.starts) - 1)))
        lane_count = min(
            settings.most_learners(len(sequences.item_question)), max(_MIN_LANES, most)
        )
        lanes = Lanes(sequences, lane_count, settings.window, self._random, visits)
        # One divisor for all batches, so that an answer in a thin one counts no more than others.
        batch_answers = int((np.diff(sequences.starts) * visits).sum()) / len(lanes)
        state = network.initial_state(lanes.count)
        for step, batch in enumerate(lanes.batches(self._device)):
            if step % _STEPS_PER_REPORT == 0:
                self._report(Progress("training", step / len(lanes), self._epochs + 1))
            if isinstance(network, Stacked):
                _, loss, state = _second_stage(network, state, batch, part)
            else:
                loss, state = network.loss(_carried(state, batch), batch.answers, batch.real)
            (loss / batch_answers).backward()  # type: ignore[no-untyped-call]
            self._optimizer.step()
            steps = self._epochs * len(lanes) + step
            _blend(self.average, network, 1 / min(1 + steps / 4, len(lanes)))
        self._epochs += 1


def _check_spread(spread: float) -> None:
    if spread < _MIN_SPREAD:
        raise UserError(
            "Training ended in a constant: the model predicts the same for every answer. "
            "It needs more answers from each learner. Or try another `learning_rate`."
        )


def _second_stage(
    network: Stacked, state: State, batch: Batch, part: _Part
) -> tuple[Tensor, Tensor, State]:
    assert part.features is not None
    features = embedding(torch.from_numpy(batch.places), part.features)
    features = features.to(batch.real.device).float()
    return network.second_stage(_carried(state, batch), batch.answers, features, batch.real)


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
def _score(network: Network, part: _Part, lanes: Lanes, device: torch.device) -> Probabilities:
    network.finish()
    probabilities = np.empty(len(part.sequences), np.float32)
    state = network.initial_state(lanes.count)
    for batch in lanes.batches(device):
        if isinstance(network, Stacked):
            logits, _, state = _second_stage(network, state, batch, part)
        else:
            logits, state = network.advance(_carried(state, batch), batch.answers)
        real = batch.real.cpu().numpy()
        probabilities[batch.places[real]] = logits.sigmoid().cpu().numpy()[real]
    return probabilities
