"""Apart from the network, so that checking needs no torch."""

from pydantic import Field

from models.settings import Settings


class PlusSettings(Settings):
    patience: int = Field(2, ge=1, le=1000, description="Epochs without gain before stopping.")
    window: int = Field(32, ge=2, le=500, description="Answers that a gradient reaches back.")
    units: int = Field(64, ge=2, le=512, description="Width of the LSTM and the head.")
    dropout: float = Field(0.2, ge=0, le=0.95, description="On the LSTM's output and in the head.")
    weight_decay: float = Field(0.15, ge=0, le=10, description="Of AdamW.")
