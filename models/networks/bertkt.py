"""BertKT (Wang and Pardos, 2022): a causal transformer encoder over skills and responses."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad

from models.networks.adam import AdamW
from models.networks.base import Answers, Asked, Network, State, cross_entropy
from models.networks.encoder import Encoder
from models.settings import BertKTSettings
from models.vocabulary import Vocabulary

# The standard deviations that the embeddings start with.
_SKILL_SPREAD, _SPREAD = 0.5, 0.3
# A skill's own part of the output layer learns this much slower than the shared part.
_OWN_OUTPUT = 0.3
_WEIGHT_DECAY = 0.15
# A batch trains in this many parts of like length, which spares the work on most padding.
_PARTS = 2


class BertKT(Network):
    """A token is the sum of the skills to be answered, the answer before, and the position.

    The state holds the latest answers, and drops the older half on reaching `window` of them.
    So a history is encoded in pieces that overlap by half, where a window that slid by one would
    need a piece for every answer. A stored answer is its response, then its skills.
    """

    positions: Tensor

    def __init__(self, vocabulary: Vocabulary, settings: BertKTSettings) -> None:
        super().__init__()
        self.window, self.stride = settings.window, settings.window // 2
        self.most_skills = vocabulary.tags.shape[1]
        skills, units = len(vocabulary.skills) + 1, settings.units
        # The first units start with nothing but the position, for `look_back` to read.
        reserved = units // max(4, settings.heads) // 2 * 2
        free = torch.arange(units) >= reserved
        self.skills = nn.Parameter(_SKILL_SPREAD * torch.randn(skills, units) * free)
        # Row 2s + a, for skill s and response a.
        own = _SPREAD * torch.randn(2 * skills, units) * free
        self.interactions = nn.Parameter(self.skills.data.repeat_interleave(2, 0) + own)
        self.responses = nn.Parameter(_SPREAD * torch.randn(2, units) * free)
        self.register_buffer("positions", _sinusoids(self.window, units), persistent=False)
        self.encoder = Encoder(units, settings.layers, settings.heads, settings.dropout)
        if reserved:
            self.encoder.look_back(self.positions[:, :reserved])
        # The output layer has a part for all skills and a part for each.
        self.output = nn.Linear(units, 1)
        self.outputs = nn.Parameter(torch.zeros(skills, units))

    def initial_state(self, learners: int) -> State:
        zeros = self.skills.new_zeros(learners, self.window, 1 + self.most_skills).int()
        return {"answers": zeros, "held": zeros.new_zeros(learners, 1)}

    def advance(self, state: State, answers: Answers) -> tuple[Tensor, State]:
        pieces, places, state = self._pieces(state, answers)
        return self._encode(pieces).view(places.shape[0], -1).gather(1, places), state

    def predict(self, state: State, asked: Asked) -> Tensor:
        held = state["held"].long()
        steps = torch.arange(held.max().clamp(min=1), device=held.device)  # type: ignore[call-overload]
        answers = state["answers"].long().index_select(1, steps)
        latest = self._answered(_take(answers, (held - 1).clamp(min=0))) * (held > 0).unsqueeze(-1)
        skills = self._fitted(asked.skills)
        candidates = self._asked(skills) + latest + self.positions[held]
        encoded = self.encoder.following(self._tokens(answers), steps < held, candidates)
        return self._logits(encoded, skills)

    def loss(self, state: State, answers: Answers, real: Tensor) -> tuple[Tensor, State]:
        pieces, places, state = self._pieces(state, answers)
        logits = self.skills.new_zeros(pieces.shape[:2])
        scored = torch.zeros_like(logits).view(len(real), -1).scatter(1, places, real.float())
        steps = torch.arange(1, logits.shape[1] + 1, device=real.device)
        lengths = (scored.view_as(logits) * steps).amax(1).long()
        for part in lengths.argsort(stable=True).chunk(_PARTS):
            if length := lengths[part].max():
                logits[part, :length] = self._encode(pieces[part, :length])
        return cross_entropy(logits.view(len(real), -1).gather(1, places), answers, real), state

    def optimizer(self, learning_rate: float) -> AdamW:
        return AdamW([(self.parameters(), _WEIGHT_DECAY)], learning_rate, beta2=0.98)

    def _pieces(self, state: State, answers: Answers) -> tuple[Tensor, Tensor, State]:
        """Pieces (B P, L, 1 + K), each new answer's place (B, T) in its row's, and the state."""
        held = state["held"].long()
        new = torch.cat([answers.correct.unsqueeze(-1), self._fitted(answers.skills)], -1)
        both = torch.cat([state["answers"].long(), new], 1)
        steps = held + torch.arange(new.shape[1], device=held.device)
        last = steps[:, -1:]

        def at(wanted: Tensor) -> Tensor:
            """The answers at these steps from the oldest one held, and zeros past the last."""
            step = torch.minimum(wanted, last)
            found = _take(both, torch.where(step < held, step, step - held + self.window))
            return found * (wanted <= last).unsqueeze(-1)

        slots = torch.arange(self.window, device=held.device)
        within = slots[: last.max() + 1]
        starts = self.stride * torch.arange(self._piece(last.max()) + 1, device=held.device)  # type: ignore[call-overload]
        pieces = at((starts.unsqueeze(1) + within).view(1, -1))
        pieces = pieces.view(-1, within.shape[0], 1 + self.most_skills)
        places = steps + self._piece(steps) * (within.shape[0] - self.stride)
        oldest = self.stride * self._piece(last + 1)
        state = {"answers": at(oldest + slots).int(), "held": (last + 1 - oldest).int()}
        return pieces, places, state

    def _piece(self, step: Tensor) -> Tensor:
        """The first piece that reaches a step, which is the one that knows most before it."""
        return (step // self.stride - 1).clamp(min=0)

    def _encode(self, pieces: Tensor) -> Tensor:
        return self._logits(self.encoder(self._tokens(pieces)), pieces[..., 1:])

    def _logits(self, encoded: Tensor, skills: Tensor) -> Tensor:
        own = _OWN_OUTPUT * _mean(embedding(skills, self.outputs), skills)
        return (encoded * (own + self.output.weight)).sum(-1) + self.output.bias

    def _tokens(self, answers: Tensor) -> Tensor:
        before = pad(self._answered(answers), (0, 0, 1, 0))[:, :-1]
        return self._asked(answers[..., 1:]) + before + self.positions[: answers.shape[1]]

    def _asked(self, skills: Tensor) -> Tensor:
        return _mean(embedding(skills, self.skills), skills)

    def _answered(self, answers: Tensor) -> Tensor:
        correct, skills = answers[..., :1], answers[..., 1:]
        interaction = _mean(embedding(2 * skills + correct, self.interactions), skills)
        return interaction + embedding(correct.squeeze(-1), self.responses)

    def _fitted(self, skills: Tensor) -> Tensor:
        """As many columns as the state has: only a new question can have more skills."""
        # ONNX Runtime pads no integers on CUDA. A float holds a skill's number exactly.
        return pad(skills.float(), (0, self.most_skills))[..., : self.most_skills].long()


class StaticBertKT(BertKT):
    """Without the positional encoding."""

    def __init__(self, vocabulary: Vocabulary, settings: BertKTSettings) -> None:
        super().__init__(vocabulary, settings)
        self.positions.zero_()


def _take(answers: Tensor, steps: Tensor) -> Tensor:
    return answers.gather(1, steps.unsqueeze(-1).expand(-1, -1, answers.shape[2]))


def _mean(vectors: Tensor, skills: Tensor) -> Tensor:
    """Over a question's skills; zeros if it has none."""
    tagged = (skills > 0).float().unsqueeze(-1)
    return (vectors * (tagged / tagged.sum(-2, keepdim=True).clamp(min=1))).sum(-2)


def _sinusoids(length: int, units: int) -> Tensor:
    """The positional encoding of Vaswani et al. (2017)."""
    unit = torch.arange(units)
    angles = torch.arange(length).unsqueeze(1) / 10_000 ** (unit // 2 * 2 / units)
    return torch.where(unit % 2 == 0, angles.sin(), angles.cos())
