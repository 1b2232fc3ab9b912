"""What can be set for each model. Apart from the networks, so that checking needs no torch."""

from pydantic import BaseModel, ConfigDict, Field


class Settings(BaseModel):
    """What the training loop needs of every model."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    epochs: int = Field(60, ge=1, le=1000, description="The most passes over the log.")
    patience: int = Field(3, ge=1, le=1000, description="Epochs without gain before stopping.")
    learning_rate: float = Field(5e-3, gt=0, le=1)
    batch_size: int = Field(64, ge=1, le=1024, description="The most learners in a batch.")
    window: int = Field(50, ge=2, le=500, description="Answers that a gradient reaches back.")


class QDKTSettings(Settings):
    units: int = Field(64, ge=2, le=512, description="Width of the embeddings and the LSTM.")
    dropout: float = Field(0.65, ge=0, le=0.95, description="On the LSTM's output.")
    penalty: float = Field(5, ge=0, le=10_000, description="Weight of the Laplacian penalty.")
    fasttext: bool = Field(True, description="Start the embeddings from fastText.")
    freeze_fasttext: bool = Field(True, description="Keep the fastText vectors as they start.")
