"""Running sums over a learner's answers: overall, by skill and by question.

Each counter takes T answers at once, with no loop, and gives what it held before each of them.
With one answer a learner it skips the comparisons between answers, which are most of its nodes.
The same code makes the features in training and, once exported, in serving.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad

from models.networks.base import is_step

# A decay that keeps the whole sum, and one that keeps only the latest value.
TOTAL, LATEST = 1.0, 0.0

# Past this many skills, several share a slot, so that a state stays small.
_MAX_SKILL_SLOTS = 1024
# Learners go round a small bank again, so it is remembered whole. In a large bank a repeat is
# mostly a retry, and a question is remembered until another takes its slot.
_SMALL_BANK = 2048
_QUESTION_SLOTS = 256
# A question's slot is 15 bits: a tag that tells who holds it, and two counts.
_TAGS = 512
MAX_REPEATS = 7
_COUNTS = MAX_REPEATS + 1


class _Decayed(nn.Module):
    """Column c of the sums is multiplied by `decays[c]` whenever a value is added to it."""

    log_decays: Tensor

    def __init__(self, decays: Sequence[float]) -> None:
        super().__init__()
        logs = [math.log(decay) if decay else -1000.0 for decay in decays]
        self.register_buffer("log_decays", torch.tensor(logs), persistent=False)


class OverallCounter(_Decayed):
    """A single decay holds for any number of columns."""

    def empty(self, learners: int) -> Tensor:
        return self.log_decays.new_zeros(learners, len(self.log_decays))

    def forward(self, sums: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """From sums (B, C) and values (B, T, C): the sums before each answer, and after all."""
        if is_step(values):
            return sums.unsqueeze(1), sums * self.log_decays.exp() + values.flatten(1)
        terms = torch.cat([sums.unsqueeze(1), values], 1)
        steps = torch.arange(terms.shape[1], device=terms.device).float()
        ages = steps - steps.unsqueeze(1)  # (term, moment)
        weights = (ages.relu() * self.log_decays.view(-1, 1, 1)).exp() * (ages + 1).clamp(0, 1)
        running = (terms.permute(2, 0, 1) @ weights).permute(1, 2, 0)
        return running[:, :-1], running[:, -1]


class SkillCounter(_Decayed):
    """Slot 0 takes the padding, and stays zero."""

    def __init__(self, skills: int, decays: Sequence[float]) -> None:
        super().__init__(decays)
        self.slots = min(skills, _MAX_SKILL_SLOTS) + 1
        self._shared = skills > _MAX_SKILL_SLOTS

    def empty(self, learners: int) -> Tensor:
        return self.log_decays.new_zeros(learners, self.slots, len(self.log_decays))

    def read(self, table: Tensor, skills: Tensor) -> Tensor:
        """The rows (B, N, K, C) of a table (B, slots, C) for skills (B, N, K)."""
        return embedding(self.rows(skills), table.flatten(0, 1))

    def forward(self, table: Tensor, skills: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """The sums (B, T, K, C) of each answer's skills before it, and the table after all."""
        if is_step(skills):
            slots = self.slot_of(skills).transpose(1, 2)
            places = slots.expand(-1, -1, len(self.log_decays))
            stored = table.gather(1, places)
            after = (stored * self.log_decays.exp() + values) * slots.float().clamp(max=1)
            return stored.unsqueeze(1), table.scatter(1, places, after)
        shared = self.sharing(table, skills)
        earlier = earlier_steps(skills.shape[1], table)
        hits = (shared * earlier.unsqueeze(1)).flatten(1, 2)
        ages = (hits @ earlier).unsqueeze(1)  # (B, 1, TK, T) answers on the skill since j
        weights = (ages * self.log_decays.view(-1, 1, 1)).exp() * hits.unsqueeze(1)
        added = (weights @ values.transpose(1, 2).unsqueeze(-1)).squeeze(-1).transpose(1, 2)
        count = hits.sum(-1, keepdim=True)
        stored = self.read(table, skills)
        before = (added + stored.flatten(1, 2) * (count * self.log_decays).exp()).view_as(stored)

        left = (shared.sum(-1).flatten(1) - count.flatten(1)).clamp(0, 2)
        last = left * (2 - left)  # 1 if this answer is the only one left with the skill
        after = (before * self.log_decays.exp() + values.unsqueeze(2)).flatten(1, 2)
        return before, self.write(table, skills, after, last.unsqueeze(-1))

    def sharing(self, table: Tensor, skills: Tensor) -> Tensor:
        """(B, T, K, T), with 1 where answer j has this skill too."""
        learners, length = skills.shape[:2]
        tags = self.slot_of(skills).transpose(1, 2)
        marks = table.new_zeros(learners, self.slots, length)
        marks = marks.scatter(1, tags, tags.float().clamp(max=1))
        return embedding(self.rows(skills), marks.flatten(0, 1))

    def write(self, table: Tensor, skills: Tensor, after: Tensor, last: Tensor) -> Tensor:
        """Of the rows (B, TK, C), only each skill's `last`. The others put zeros in slot 0."""
        # ONNX Runtime repeats a column far faster by a product than by broadcasting.
        ones = table.new_ones(1, len(self.log_decays))
        kept = last.float() @ ones
        places = (self.slot_of(skills).flatten(1).unsqueeze(-1).float() @ ones * kept).long()
        return table.scatter(1, places, after * kept)

    def rows(self, skills: Tensor) -> Tensor:
        """Where the skills are, once the learners' tables are laid end to end."""
        firsts = torch.arange(skills.shape[0], device=skills.device) * self.slots
        return self.slot_of(skills) + firsts.view(-1, 1, 1)

    def slot_of(self, skills: Tensor) -> Tensor:
        if not self._shared:
            return skills
        return skills - (skills - 1).div(_MAX_SKILL_SLOTS, rounding_mode="trunc") * _MAX_SKILL_SLOTS


class QuestionCounter(nn.Module):
    """Right and wrong answers to each question, up to `MAX_REPEATS`. Unknown ones count none.

    It gives them as a code, the number of a row of `counts`, so that whatever follows from them
    can be looked up. The first and the last code are of a slot that another question holds.
    """

    slot: Tensor
    tag: Tensor
    counts: Tensor
    following: Tensor

    def __init__(self, questions: int) -> None:
        super().__init__()
        self.slots = (questions if questions <= _SMALL_BANK else _QUESTION_SLOTS) + 1
        number, pairs = torch.arange(-1, questions), torch.arange(_COUNTS**2)
        slot = (number % (self.slots - 1) + 1) * (number >= 0)
        tag = (number // (self.slots - 1) % _TAGS * _COUNTS**2).float() * (number >= 0) - 1
        counts = pad(torch.stack([pairs // _COUNTS, pairs % _COUNTS], -1).float(), (0, 0, 1, 1))
        # The code after a wrong answer and after a right one.
        following = _code(counts.unsqueeze(1) + torch.tensor([[0, 1], [1, 0]])).flatten()
        buffers = {"slot": slot, "tag": tag, "counts": counts, "following": following}
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)

    def empty(self, learners: int) -> Tensor:
        return self.slot.new_zeros(learners, self.slots, dtype=torch.int16)

    def read(self, table: Tensor, question: Tensor) -> Tensor:
        """The codes (B, N) of the questions (B, N), as floats."""
        held = table.gather(1, self.slot[question]).float()
        return (held - self.tag[question]).clamp(0, _COUNTS**2 + 1)

    def counted(self, codes: Tensor) -> Tensor:
        """Right and wrong answers, along one more axis."""
        return embedding(codes.long(), self.counts)

    def forward(self, table: Tensor, question: Tensor, correct: Tensor) -> tuple[Tensor, Tensor]:
        """The code (B, T) of each answer's question before it, and the table after all."""
        slots, tags, codes = self.slot[question], self.tag[question], self.read(table, question)
        if is_step(question):
            after = tags + self.following[(2 * codes + correct).long()]
            return codes, table.scatter(
                1, slots, (after * (self.slot > 0).float()[question]).short()
            )
        known = slots.float().clamp(max=1).unsqueeze(-1)
        results = torch.stack([correct, 1 - correct], -1) * known
        earlier = earlier_steps(question.shape[1], tags)
        same_slot = (slots.unsqueeze(2) == slots.unsqueeze(1)).float()  # (B, T, T)
        rivals = same_slot * earlier
        own = rivals * (tags.unsqueeze(2) == tags.unsqueeze(1)).float()
        rivals = rivals - own
        kept = own * (1 - rivals @ earlier).relu()  # No rival took the slot since answer j.
        stored = self.counted(codes) * (1 - rivals.sum(-1, keepdim=True)).relu()
        before = stored + kept @ results
        last = (1 - (same_slot * earlier.T).sum(-1)).relu()
        after = (tags + _code(before + results)) * last
        return _code(before), table.scatter(1, slots * last.long(), after.short())


def _code(counts: Tensor) -> Tensor:
    return (counts.clamp(max=MAX_REPEATS) @ counts.new_tensor([[_COUNTS], [1]]))[..., 0] + 1


def earlier_steps(length: int, like: Tensor) -> Tensor:
    """(T, T), with 1 at [i, j] where j < i."""
    steps = torch.arange(length, device=like.device).float()
    return (steps.unsqueeze(1) - steps).clamp(0, 1)
