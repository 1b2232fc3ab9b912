"""qDKT (Sonkar et al., 2020): an LSTM over (question, response), with one output a question."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from models.networks.base import Answers, Asked, Network, State, cross_entropy, dropout
from models.networks.fasttext import interaction_vectors
from models.networks.laplacian import Laplacian
from models.sequences import Sequences
from models.settings import QDKTSettings
from models.vocabulary import Vocabulary

# The penalty needs all N outputs, so it is estimated at this many random answers of a batch.
_PENALTY_SAMPLES = 16
# The standard deviation that the embeddings start with.
_RANDOM_SPREAD = 0.1
_FASTTEXT_SPREAD = 0.3


class QDKT(Network):
    """The paper has no unknown questions. Here one is the mean of its skills, a skill is the mean
    of its questions, and a question with no known skill is the mean of all.
    """

    tags: Tensor
    skill_inputs: Tensor
    skill_outputs: Tensor

    def __init__(self, vocabulary: Vocabulary, settings: QDKTSettings) -> None:
        super().__init__()
        self.settings = settings
        self.vocabulary = vocabulary
        rows, skills, units = len(vocabulary.tags), len(vocabulary.skills) + 1, settings.units
        # W_xv of equation 1, with row 2q + a for question q and response a.
        self.inputs = nn.Parameter(_RANDOM_SPREAD * torch.randn(2 * rows, units))
        self.lstm = nn.LSTM(units, units, batch_first=True)
        # W_yh of equation 7, with b_y as its last column.
        self.outputs = nn.Parameter(torch.zeros(rows, units + 1))
        self.laplacian: Laplacian | None = None
        self.register_buffer("tags", torch.tensor(vocabulary.tags), persistent=False)
        self.register_buffer("skill_inputs", torch.zeros(2 * skills, units))
        self.register_buffer("skill_outputs", torch.zeros(skills, units + 1))

    def prepare(self, training: Sequences, seed: int) -> None:
        settings, questions = self.settings, len(self.vocabulary.questions)
        self.outputs.data[:, -1] = torch.tensor(training.correct.mean()).logit()
        if settings.fasttext:
            vectors = torch.tensor(interaction_vectors(training, questions, settings.units, seed))
            vectors -= vectors.mean(0)
            self.inputs.data[2:] = vectors / vectors.std() * _FASTTEXT_SPREAD
            self.inputs.requires_grad_(not settings.freeze_fasttext)
        if settings.penalty:
            laplacian = Laplacian.of_skills(self.vocabulary.tags, seed)
            self.laplacian = laplacian if laplacian.pairs else None

    def initial_state(self, learners: int) -> State:
        return {part: self.outputs.new_zeros(learners, self.settings.units) for part in "hc"}

    def advance(self, state: State, answers: Answers) -> tuple[Tensor, State]:
        question, skills, correct, _ = answers
        shares = _shares(question, skills).unsqueeze(-1)  # (B, T, K, 1)
        known = 1 - shares.sum(2)
        inputs = known * embedding(2 * question + correct, self.inputs)
        inputs += (shares * embedding(2 * skills + correct.unsqueeze(-1), self.skill_inputs)).sum(2)
        outputs = known * embedding(question, self.outputs)
        outputs += (shares * embedding(skills, self.skill_outputs)).sum(2)
        before, state = self._recur(state, inputs)
        return (_with_one(before) * outputs).sum(-1), state

    def predict(self, state: State, asked: Asked) -> Tensor:
        hidden = _with_one(state["h"])  # (B, H + 1)
        own = (embedding(asked.question, self.outputs) @ hidden.unsqueeze(-1)).squeeze(-1)
        by_skill = (hidden @ self.skill_outputs.T).gather(1, asked.skills.flatten(1))
        shares = _shares(asked.question, asked.skills)  # (B, Q, K)
        return (1 - shares.sum(2)) * own + (shares * by_skill.view_as(shares)).sum(2)

    def loss(self, state: State, answers: Answers, real: Tensor) -> tuple[Tensor, State]:
        # Every question is known in training, which spares `advance`'s work on skills.
        inputs = embedding(2 * answers.question + answers.correct, self.inputs)
        before, state = self._recur(state, inputs)
        hidden = _with_one(dropout(before, self.settings.dropout))
        logits = (hidden * embedding(answers.question, self.outputs)).sum(-1)
        loss = cross_entropy(logits, answers, real)
        if self.laplacian is not None:
            steps = torch.multinomial(real.flatten().float(), _PENALTY_SAMPLES, replacement=True)
            y = torch.sigmoid(self.outputs @ hidden.flatten(0, 1).index_select(0, steps).T)
            # Over twice the pairs, R is a variance, so one weight suits banks of any size.
            variance = self.laplacian(y).mean() / (2 * self.laplacian.pairs)
            loss = loss + self.settings.penalty * variance * real.sum()  # Equation 11
        return loss, state

    @torch.no_grad()
    def finish(self) -> None:
        question, place = self.tags.nonzero(as_tuple=True)
        skill, skills = self.tags[question, place], len(self.skill_outputs)
        sizes = skill.bincount(minlength=skills).clamp(min=1).unsqueeze(1)
        for own, by_skill in (
            (self.inputs.view(len(self.tags), -1), self.skill_inputs.view(skills, -1)),
            (self.outputs, self.skill_outputs),
        ):
            own[0] = own[1:].mean(0)
            by_skill.zero_().index_add_(0, skill, own[question]).div_(sizes)

    @staticmethod
    def interaction_embeddings(weights: dict[str, Tensor]) -> Tensor:
        return torch.unflatten(weights["inputs"][2:], 0, (-1, 2))

    def _recur(self, state: State, inputs: Tensor) -> tuple[Tensor, State]:
        """Equations 2 to 6. Gives the hidden state (B, T, H) from before each answer."""
        after, (h, c) = self.lstm(inputs, (state["h"].unsqueeze(0), state["c"].unsqueeze(0)))
        before = torch.cat([state["h"].unsqueeze(1), after[:, :-1]], 1)
        return before, {"h": h.squeeze(0), "c": c.squeeze(0)}


def _shares(question: Tensor, skills: Tensor) -> Tensor:
    """How much each skill stands in for the question: not at all, if that is known."""
    tagged = (skills > 0).float() * (question == 0).float().unsqueeze(-1)
    return tagged / tagged.sum(-1, keepdim=True).clamp(min=1)


def _with_one(hidden: Tensor) -> Tensor:
    return torch.cat([hidden, torch.ones_like(hidden[..., :1])], -1)
