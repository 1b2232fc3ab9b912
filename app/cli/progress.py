"""A training run's progress, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars

from app.cli.common import console
from training.progress import Progress, Report


@contextmanager
def training_progress() -> Iterator[Report]:
    """A line for each epoch and, on a terminal, a bar below them."""
    columns = (bars.TextColumn("{task.description}"), bars.BarColumn(), bars.TimeElapsedColumn())
    with bars.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=1)

        def show(progress: Progress) -> None:
            title = f"Epoch {progress.epoch}" if progress.epoch else progress.stage.capitalize()
            bar.update(task, description=title, completed=min(progress.fraction or 0, 0.99))
            if progress.log_loss is not None:
                auc = "" if progress.auc is None else f", AUC {progress.auc:.4f}"
                console.print(f"{title}: log loss {progress.log_loss:.4f}{auc}")
            elif progress.epoch is None:
                console.print(title)

        yield show
