"""A causal transformer encoder.

torch's own cannot let many candidates each be the next token, except at the square of their count.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from models.networks.base import dropout

# How sharply a head that starts by looking back picks its token.
_GAIN = 3.5


class Encoder(nn.Module):
    def __init__(self, units: int, layers: int, heads: int, rate: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_Layer(units, heads, rate) for _ in range(layers))
        self.norm = nn.LayerNorm(units)

    @torch.no_grad()
    def look_back(self, positions: Tensor) -> None:
        """Start the first layer's heads, but for the last, on the tokens 1, 2, 3... steps back.

        `positions` (L, P) are the sines and cosines, in turn, that are a token's first P units.
        """
        layer, units = self.layers[0], positions.shape[1]
        assert isinstance(layer, _Layer)
        queries, keys, _ = layer.project.weight.view(3, layer.heads, layer.width, -1)
        for query, key, back in zip(queries[:-1], keys, positions[1:], strict=False):
            turns = [torch.tensor([[cos, -sin], [sin, cos]]) for sin, cos in back.view(-1, 2)]
            query.zero_()[:units, :units] = _GAIN * torch.block_diag(*turns)  # type: ignore[no-untyped-call]
            key.zero_()[:units, :units] = _GAIN * torch.eye(units)

    def forward(self, tokens: Tensor) -> Tensor:
        """Each of the tokens (B, L, H) sees itself and those before it."""
        for layer in self.layers:
            tokens = layer(tokens)[0]
        encoded: Tensor = self.norm(tokens)
        return encoded

    def following(self, tokens: Tensor, real: Tensor, candidates: Tensor) -> Tensor:
        """What `forward` would give each candidate (B, Q, H) after the `real` (B, L) tokens."""
        for layer in self.layers:
            assert isinstance(layer, _Layer)
            tokens, keys, values = layer(tokens)
            candidates = layer.following(keys, values, real, candidates)
        encoded: Tensor = self.norm(candidates)
        return encoded


class _Layer(nn.Module):
    def __init__(self, units: int, heads: int, rate: float) -> None:
        super().__init__()
        self.heads, self.width, self.rate = heads, units // heads, rate
        self.norm = nn.LayerNorm(units)
        self.project = nn.Linear(units, 3 * units)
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
        projected: Tensor = self.project(self.norm(tokens))
        shape = (tokens.shape[0], tokens.shape[1], 3 * self.heads, self.width)
        return projected.view(shape).transpose(1, 2).chunk(3, 1)

    def _joined(self, tokens: Tensor, attended: Tensor) -> Tensor:
        tokens = tokens + self._dropped(self.merge(attended.transpose(1, 2).flatten(2)))
        return tokens + self._dropped(self.feed(tokens))

    def _dropped(self, values: Tensor) -> Tensor:
        return dropout(values, self.rate) if self.training and self.rate else values
