"""python -m benchmarks.gpu [--model NAME]... [--kernels OperatorKernels.md] [--tiny] [--bundle DIR]

Trains and serves each model on the CPU and on CUDA, with a simulated course, and compares them.
It exits with 1 if a check fails, with 2 if a part could not run, and otherwise with 0.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.gpu import kernels, routes, serving
from models.bundle import read_questions
from models.errors import DeviceError, UserError
from models.kinds import KINDS
from models.runtime.bundle_model import load_model
from models.runtime.device import check_device
from tests.fixtures.bundles import tiny_settings
from training.data.simulate import simulate_course
from training.hardware import torch_device
from training.train import train

_EXACT = 1e-4
# Devices draw other dropout masks and add in another order, so their training differs a little.
_LOG_LOSS_MARGIN = 0.02
_MOST_SLOWDOWN = 1.1


class Report:
    def __init__(self):
        self.failed, self.not_run = [], []

    def check(self, part, passed, detail):
        print(f"{part}: {'ok' if passed else 'FAILED'}, {detail}", flush=True)
        if not passed:
            self.failed.append(part)

    def agree(self, part, found, expected):
        gap = abs(found - expected).max()
        self.check(part, gap <= _EXACT, f"{gap:.1g} from the CPU's results")

    def devices(self, part, probe):
        """The CPU, and CUDA if it passes the probe."""
        try:
            probe("cuda")
        except DeviceError as error:
            self.not_run.append(f"{part}. {error}")
            return ["cpu"]
        return ["cpu", "cuda"]


def check_training(report, model, course, tiny, folder, devices):
    """Gives the last device's bundle. Training itself checks each export against its network."""
    losses, settings = {}, tiny_settings(model) if tiny else None
    for device in devices:
        began = time.monotonic()
        manifest = train(course, folder / device, model=model, settings=settings, device=device)
        losses[device] = loss = manifest.metrics["log_loss"]
        report.check(
            f"{model}, training on {device}",
            loss <= losses["cpu"] + _LOG_LOSS_MARGIN,
            f"{time.monotonic() - began:.1f} s, best epoch {manifest.epochs}, log loss {loss:.4f}",
        )
    return folder / devices[-1]


def check_serving(report, model, bundle, sizes, devices):
    questions = read_questions(bundle)
    loaded = {device: load_model(bundle, device) for device in devices}
    cpu = loaded["cpu"]
    if "cuda" in loaded:
        for size in sizes:
            found, expected = (serving.results(loaded[d], questions, size) for d in ("cuda", "cpu"))
            report.agree(f"{model}, {size} learners on cuda", found, expected)

    (history,), asked = serving.histories(questions, 1, 50), questions[:20]
    (expected,) = cpu.predict(cpu.advance([cpu.initial_state()], [history]), [asked])
    found, status = serving.served(bundle, devices[-1], history, asked)
    part, provider = f"{model}, the API on {devices[-1]}", loaded[devices[-1]].provider
    report.agree(part, found, expected)
    report.check(f"{part}, its provider", provider in str(status), provider)

    for device, each in loaded.items():
        times = [serving.microseconds_a_learner(each, questions, size) for size in sizes]
        for work in times[0]:
            figures = (f"{n}: {own[work]:.1f}" for n, own in zip(sizes, times, strict=True))
            print(f"{model}, {work} on {device}, µs a learner by batch size: {', '.join(figures)}")


def check_routes(report, model, bundle, tiny, devices):
    """Without a GPU both servers run the same code, so the ratios show the noise and no more."""
    questions = [question.id for question in read_questions(bundle)]
    found, on_gpu = routes.compare(bundle, questions, *((20, 1) if tiny else (200, 9)))
    for route, times in found.items():
        detail = "{cpu:.1f} ms with cpu, {auto:.1f} with auto: {ratio:.2f} times".format(**times)
        if "cuda" in devices and not tiny:
            report.check(f"{model}, {route}", times["ratio"] <= _MOST_SLOWDOWN, detail)
        else:
            print(f"{model}, {route}: not judged, {detail}")
    print(f"{model}, routed to the GPU: {'; '.join(on_gpu) or 'nothing'}")


def main(
    model: Annotated[list[str] | None, typer.Option(help="Only these models.")] = None,
    table: Annotated[
        Path | None,
        typer.Option("--kernels", exists=True, help="ONNX Runtime's docs/OperatorKernels.md."),
    ] = None,
    tiny: Annotated[bool, typer.Option(help="Small models and data: a check, no timing.")] = False,
    given: Annotated[
        Path | None, typer.Option("--bundle", exists=True, help="Serve this, and train nothing.")
    ] = None,
):
    if unknown := set(model or ()) - KINDS.keys():
        raise typer.BadParameter(f"There is no model {min(unknown)!r}.")
    report, listed = Report(), None
    trainers = [] if given else report.devices("training on CUDA", torch_device)
    servers = report.devices("serving on CUDA", check_device)
    if table:
        try:
            listed = kernels.parse_kernels(table.read_text(encoding="utf-8"))
        except UserError as error:
            raise typer.BadParameter(str(error)) from None
    else:
        print("Without --kernels, operators that CUDA would leave to the CPU are not looked for.")
    learners, questions, skills, answers = (200, 40, 5, 40) if tiny else (3000, 2000, 50, 100)
    course = simulate_course(
        learners=learners, questions=questions, skills=skills, answers=answers, seed=0
    )
    sizes = (1, 16) if tiny else (1, 16, 256, 4096)

    for name in [given.name] if given else model or KINDS:
        try:
            with TemporaryDirectory() as folder:
                bundle = given or check_training(report, name, course, tiny, Path(folder), trainers)
                if listed:
                    lines = kernels.lacking(bundle, listed)
                    detail = "\n  ".join([f"{len(lines)} nodes lack one", *lines])
                    report.check(f"{name}, CUDA kernels", not lines, detail)
                check_serving(report, name, bundle, sizes, servers)
                check_routes(report, name, bundle, tiny, servers)
        except Exception as error:  # The other models are still worth the machine's time.
            report.check(f"{name}, its remaining parts", False, f"{type(error).__name__}: {error}")

    for part in report.not_run:
        print(f"NOT RUN: {part}")
    for part in report.failed:
        print(f"FAILED: {part}")
    raise typer.Exit(1 if report.failed else 2 if report.not_run else 0)


if __name__ == "__main__":
    typer.run(main)
