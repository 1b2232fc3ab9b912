"""What qDKT's training costs: the penalty's share, a large bank, and a log ten times as large.

    OMP_NUM_THREADS=1 python -m benchmarks.qdkt_speed DATA

DATA is a folder of the logs that docs/papers.md describes. Times are processor seconds.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import typer

from ingest.files import read_log
from training.data.simulate import simulate_course

ASSIST2009 = {"learners": 4150, "questions": 16_891}
SIMULATED = {
    "simulated, as assist2009": ASSIST2009,
    "simulated, ten times the learners": ASSIST2009 | {"learners": 41_500},
    "simulated, ten times the learners and questions": {
        name: 10 * count for name, count in ASSIST2009.items()
    },
}


def simulate(file, size):
    answers = simulate_course(**size, skills=110, answers=66).answers
    answers.select(
        "learner_id", "question_id", "correct", pl.col("skills").list.join("|")
    ).write_csv(file)


def measure(file, epochs, **settings):
    """The seconds of the quickest epoch, with its scoring, and the process's peak megabytes."""
    from training.train import train

    starts, seconds = {}, []

    def clock(step):
        start = starts.setdefault(step.epoch, time.process_time())
        if step.log_loss is not None:
            seconds.append(time.process_time() - start)

    settings |= {"epochs": epochs, "patience": epochs}
    with TemporaryDirectory() as scratch:
        out = Path(scratch, "bundle")
        train(read_log(file), out, model="qdkt", settings=settings, device="cpu", progress=clock)
    return min(seconds), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def apart(function, *args, **kwargs):
    """In a process of its own, so that the peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *args, **kwargs).result()


def show(name, *args, **settings):
    seconds, megabytes = apart(measure, *args, **settings)
    typer.echo(f"{name}: {seconds:.2f} s an epoch, {megabytes:,.0f} MB")


def main(data: Path):
    for fasttext in (True, False):
        for penalty in (0, 5):
            name = f"assist2009, {fasttext=}, {penalty=}"
            show(name, data / "assist2009.csv.gz", 5, fasttext=fasttext, penalty=penalty)
    show("algebra2005-sample", data / "algebra2005-sample.csv.gz", 2)
    with TemporaryDirectory() as scratch:
        for name, size in SIMULATED.items():
            file = Path(scratch, "log.csv")
            apart(simulate, file, size)
            show(name, file, 2)


if __name__ == "__main__":
    typer.run(main)
