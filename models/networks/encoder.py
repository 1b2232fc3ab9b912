"""A causal transformer encoder with one logit a token.

torch's own cannot let many candidates each be the next token, except at the square of their count.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from models.networks.base import dropout


class Encoder(nn.Module):
    def __init__(self, units: int, layers: int, heads: int, rate: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_Layer(units, heads, rate) for _ in range(layers))
        self.output = nn.Sequential(nn.LayerNorm(units), nn.Linear(units, 1))

    def forward(self, tokens: Tensor) -> Tensor:
        """(B, L, H) to (B, L). Each token sees itself and those before it."""
        for layer in self.layers:
            tokens = layer(tokens)[0]
        logits: Tensor = self.output(tokens)
        return logits.squeeze(-1)

    def following(self, tokens: Tensor, real: Tensor, candidates: Tensor) -> Tensor:
        """What `forward` would give each candidate (B, Q, H) after the `real` (B, L) tokens."""
        for layer in self.layers:
            assert isinstance(layer, _Layer)
            tokens, keys, values = layer(tokens)
            candidates = layer.following(keys, values, real, candidates)
        logits: Tensor = self.output(candidates)
        return logits.squeeze(-1)


class _Layer(nn.Module):
    def __init__(self, units: int, heads: int, rate: float) -> None:
        super().__init__()
        self.heads, self.width, self.rate = heads, units // heads, rate
        self.project = nn.Sequential(nn.LayerNorm(units), nn.Linear(units, 3 * units))
        self.merge = nn.Linear(units, units)
        self.feed = nn.Sequential(
            nn.LayerNorm(units), nn.Linear(units, 2 * units), nn.ReLU(), nn.Linear(2 * units, units)
        )

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        queries, keys, values = self._split(tokens)
        attended = scaled_dot_product_attention(queries, keys, values, is_causal=True)
        return self._joined(tokens, attended), keys, values

    def following(self, keys: Tensor, values: Tensor, real: Tensor, candidates: Tensor) -> Tensor:
        queries, own_keys, own_values = self._split(candidates)
        earlier = (queries @ keys.transpose(2, 3)).masked_fill(~real[:, None, None], -torch.inf)
        own = (queries * own_keys).sum(-1, keepdim=True)
        weights = (torch.cat([own, earlier], -1) / self.width**0.5).softmax(-1)
        return self._joined(candidates, weights[..., :1] * own_values + weights[..., 1:] @ values)

    def _split(self, tokens: Tensor) -> tuple[Tensor, ...]:
        """Queries, keys and values, each (B, heads, L, width)."""
        projected: Tensor = self.project(tokens)
        shape = (tokens.shape[0], tokens.shape[1], 3 * self.heads, self.width)
        return projected.view(shape).transpose(1, 2).chunk(3, 1)

    def _joined(self, tokens: Tensor, attended: Tensor) -> Tensor:
        tokens = tokens + self._dropped(self.merge(attended.transpose(1, 2).flatten(2)))
        return tokens + self._dropped(self.feed(tokens))

    def _dropped(self, values: Tensor) -> Tensor:
        return dropout(values, self.rate) if self.training and self.rate else values
