"""How well, and how cheaply, the strategies choose.

python -m benchmarks.tutor learn                     simulated classes
python -m benchmarks.tutor frontier                  `placement` on simulated learners
python -m benchmarks.tutor placement LOG BUNDLE      real learners whom BUNDLE has not seen
python -m benchmarks.tutor shortlist LOG BUNDLE      the same
python -m benchmarks.tutor review LOG                a log with real gaps
python -m benchmarks.tutor chain                     a chain of 20,000 skills beside another course
python -m benchmarks.tutor speed BUNDLE              needs wrk, PostgreSQL and Redis
"""

import typer

from benchmarks.tutoring import chain, classes, held_out, placing, speed

if __name__ == "__main__":
    cli = typer.Typer()
    for command in (classes.learn, held_out.placement, held_out.shortlist, held_out.review):
        cli.command()(command)
    cli.command()(placing.frontier)
    cli.command()(chain.chain)
    cli.command()(speed.speed)
    cli()
