"""What can be set for each model. Apart from the networks, so that checking needs no torch."""

import math
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

_LARGE_BANK = 16_384
# Sizes that are each sound can multiply to hundreds of gigabytes. A training step takes up to
# about 200 bytes for each of the first, and a read 4 bytes a learner for each of the second.
_MAX_ACTIVATIONS = 2**24
_MAX_ATTENTION = 2**19


class NoSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Settings(NoSettings):
    """What the training loop needs of every model that has epochs."""

    epochs: int = Field(60, ge=1, le=1000, description="The most passes over the log.")
    patience: int = Field(3, ge=1, le=1000, description="Epochs without gain before stopping.")
    learning_rate: float = Field(5e-3, gt=0, le=1)
    batch_size: int = Field(64, ge=1, le=1024, description="The most learners in a batch.")
    batch_share: float = Field(1, gt=0, le=1, description="The same, as a share of all learners.")
    window: int = Field(50, ge=2, le=500, description="Answers that a gradient reaches back.")

    def most_learners(self, questions: int) -> int:
        return self.batch_size

    @model_validator(mode="after")
    def _bound_a_step(self) -> Self:
        names = ("batch_size", "window", "units", "layers")
        _bound(self, [name for name in names if hasattr(self, name)], _MAX_ACTIVATIONS)
        return self


class BKTSettings(Settings):
    patience: int = Field(2, ge=1, le=1000)
    learning_rate: float = Field(0.03, gt=0, le=1)
    batch_share: float = Field(0.1, gt=0, le=1)


class PlusSettings(Settings):
    patience: int = Field(0, ge=0, le=1000, description="With 0, it follows the log's size.")
    window: int = Field(32, ge=2, le=500, description="Answers that a gradient reaches back.")
    units: int = Field(64, ge=2, le=512, description="Width of the head; twice the LSTM's.")
    dropout: float = Field(0.2, ge=0, le=0.95, description="On the LSTM's output and in the head.")
    weight_decay: float = Field(0.15, ge=0, le=10, description="Of AdamW.")


class DKTSettings(Settings):
    patience: int = Field(2, ge=1, le=1000)
    learning_rate: float = Field(0.01, gt=0, le=1)
    batch_share: float = Field(0.1, gt=0, le=1)
    units: int = Field(64, ge=2, le=512, description="Width of the embeddings and the LSTM.")
    dropout: float = Field(0.3, ge=0, le=0.95, description="On the LSTM's output.")


class QDKTSettings(DKTSettings):
    learning_rate: float = Field(5e-3, gt=0, le=1)
    dropout: float = Field(0.65, ge=0, le=0.95)
    penalty: float = Field(5, ge=0, le=10_000, description="Weight of the Laplacian penalty.")
    graph: Literal["auto", "skills", "text"] = Field(
        "auto", description="What makes two questions alike for the penalty."
    )
    fasttext: bool = Field(True, description="Start the embeddings from fastText.")
    freeze_fasttext: bool = Field(True, description="Keep the fastText vectors as they start.")

    def most_learners(self, questions: int) -> int:
        """A step touches every question's weights, so a large bank gets fewer, larger steps."""
        return max(self.batch_size, self.batch_size * questions // _LARGE_BANK)


class BertKTSettings(Settings):
    patience: int = Field(2, ge=1, le=1000)
    batch_size: int = Field(16, ge=1, le=1024)
    window: int = Field(100, ge=2, le=500, multiple_of=2, description="The most answers attended.")
    units: int = Field(64, ge=2, le=512, description="Width of the embeddings and the encoder.")
    layers: int = Field(2, ge=1, le=12)
    heads: int = Field(4, ge=1, le=16, validate_default=True)
    dropout: float = Field(0.05, ge=0, le=0.95, description="On what each sublayer adds.")

    @field_validator("heads")
    @classmethod
    def _share_the_units(cls, heads: int, given: ValidationInfo) -> int:
        if given.data.get("units", heads) % heads:
            raise ValueError(f"{given.data['units']} units do not divide into {heads} heads")
        return heads

    @model_validator(mode="after")
    def _bound_a_read(self) -> Self:
        _bound(self, ["heads", "window", "window"], _MAX_ATTENTION)
        return self


def _bound(settings: Settings, names: list[str], most: int) -> None:
    if (size := math.prod(getattr(settings, name) for name in names)) > most:
        raise ValueError(f"{' * '.join(names)} is {size:,}, and may be at most {most:,}")
