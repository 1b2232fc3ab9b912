"""The file that `--predictions` names."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from models.errors import UserError, writing

if TYPE_CHECKING:
    import polars as pl

    from models.interface import Probabilities

_HEADER = b"learner_id,question_id,correct,probability"


def check_predictions_replaceable(path: Path, log: Path) -> None:
    """Only earlier predictions are replaced, and not while they are the log being scored."""
    with writing(path):
        if path.is_file():
            with path.open("rb") as file:
                if file.read(len(_HEADER)) not in (b"", _HEADER) or path.samefile(log):
                    raise UserError(f"--predictions would overwrite {path}. Name another file.")


def write_predictions(answers: "pl.DataFrame", probabilities: "Probabilities", path: Path) -> None:
    rows = answers.with_columns(probability=probabilities).select(
        *_HEADER.decode().split(","), "skills", "timestamp"
    )
    # It names learners, so a new file is for its owner alone.
    with writing(path), open(path, "wb", opener=partial(os.open, mode=0o600)) as file:
        as_cells(rows).write_csv(file, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ")


def as_cells(rows: "pl.DataFrame") -> "pl.DataFrame":
    """For a CSV file that holds no formula, and joins with the log that it came from."""
    import polars as pl

    from app.answers import tags
    from ingest.containers.table import typed

    sets = rows.select("skills").unique()
    cells = (tags.as_cell(tags.encode(tuple(each))) for each in sets["skills"].to_list())
    sets = sets.with_columns(pl.Series("cell", cells, pl.String))
    skills = rows.select("skills").join(sets, on="skills", maintain_order="left")["cell"]
    text = pl.col(pl.String)
    is_number = text.str.contains(r"^[+-][0-9]+(\.[0-9]+)?$")
    return rows.with_columns(skills=skills).with_columns(
        pl.when(is_number).then(text).otherwise(typed(text)), pl.col(pl.Boolean).cast(pl.Int8)
    )
