"""DKT (Piech et al., 2015): an LSTM over (skill, response), with one output a skill."""

import numpy as np
import torch
from torch import Tensor

from models.networks.recurrent import Recurrent
from models.settings import DKTSettings
from models.vocabulary import Vocabulary

# Two sets of skills as good as never have the same sum of such codes, and a sum stays exact where
# ONNX Runtime adds integers as doubles.
_MAX_CODE = 2**46


class DKT(Recurrent):
    """A row is a joint skill: a set of skills that some question has, the empty set included.

    It is found from the skills alone, so a new question is just like the old ones with its tags.
    """

    codes: Tensor
    keys: Tensor

    def __init__(self, vocabulary: Vocabulary, settings: DKTSettings) -> None:
        codes = np.random.default_rng(0).integers(1, _MAX_CODE, len(vocabulary.skills) + 1)
        codes[0] = 0
        keys, first = np.unique(codes[vocabulary.tags[1:]].sum(1), return_index=True)
        super().__init__(vocabulary.tags[[0, *(first + 1)]], settings)
        # Each row's sum of codes, in order, and filled up to a power of two.
        filling = np.full(2 ** len(keys).bit_length() - len(keys) - 1, np.iinfo(np.int64).max)
        self.halvings = len(keys).bit_length()
        self.register_buffer("codes", torch.tensor(codes))
        self.register_buffer("keys", torch.tensor(np.concatenate([[-1], keys, filling])))

    def rows(self, question: Tensor, skills: Tensor) -> Tensor:
        # A binary search, since ONNX has no `searchsorted`.
        key = self.codes[skills].sum(-1)
        row = torch.zeros_like(key)
        for power in reversed(range(self.halvings)):
            row = torch.where(self.keys[row + 2**power] <= key, row + 2**power, row)
        return row * (self.keys[row] == key)


class StaticDKT(DKT):
    """Equations 7 to 12 of Wang and Pardos (2022): each gate's recurrent matrix is the identity."""

    def __init__(self, vocabulary: Vocabulary, settings: DKTSettings) -> None:
        super().__init__(vocabulary, settings)
        recurrent = self.lstm.get_parameter("weight_hh_l0").requires_grad_(False)
        recurrent.copy_(torch.eye(settings.units).repeat(4, 1))
