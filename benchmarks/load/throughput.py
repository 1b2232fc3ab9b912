"""Requests a second against the empty route and mosec, and the time that they take."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from benchmarks.load.histories import long_against_short
from benchmarks.load.machine import API_CORE, OTHER_CORE, on_cores
from benchmarks.load.peers import start_empty, start_mosec
from benchmarks.load.row import Row
from benchmarks.load.wrk import ANSWERS_IN
from tests.support.processes import Api

# Each kind of request, with the share of the empty route's rate that it must and aims to reach.
SHARES = {
    "next": ("POST /next with an answer and a goal of three skills", 0.16, 0.3),
    "recommend": ("recommendations among all questions", 0.03, 0.10),
    "all": ("all predictions", 0.01, 0.03),
    "one": ("POST one answer", 0.9, 1.5),
    "twenty": ("GET 20 predictions", 0.8, 1.2),
    "array": ("answers in arrays of 1,000", 8, 15),
    "new": ("POST one answer, a tenth from new learners or questions", None, None),
}
# These come last, as they lengthen the histories and the catalogue that the others read.
_LAST = ("array", "new")


def shares(bench, kinds, with_mosec):
    loads = {"empty": start_empty(bench.running)}
    if with_mosec:
        loads["mosec"] = start_mosec(bench, storing=False)
        if bench.postgres:
            loads["mosec storing"] = start_mosec(bench, storing=True)
        kinds = dict.fromkeys(["one", *kinds])
    rates = bench.rates(loads | {kind: bench.load(kind) for kind in kinds if kind not in _LAST})
    empty = dict.fromkeys(kinds, rates["empty"])
    if last := {kind: bench.load(kind) for kind in kinds if kind in _LAST}:
        rates |= bench.rates({"empty, again": loads["empty"], **last})
        empty |= dict.fromkeys(last, rates["empty, again"])
    for kind in kinds:
        label, *targets = SHARES[kind]
        share = rates[kind] * (ANSWERS_IN[kind] or 1) / empty[kind]
        yield Row(f"{label} / empty route", share, *targets)
        if unlearned := bench.figures[kind]["unlearned"]:
            yield Row("  the share of its answers that wait for a refit", unlearned, 0, None, True)
    for name, targets in (("mosec", ()), ("mosec storing", (0.7, 1.2))):
        if name in rates:
            yield Row(f"{name} / empty route", rates[name] / rates["empty"])
            yield Row(f"POST one answer / {name}", rates["one"] / rates[name], *targets)


def two_processes(bench):
    """They share both cores with PostgreSQL, Redis and wrk, which leaves them little to gain."""
    kinds = ("one", "twenty", "next")
    with ExitStack() as running:
        with on_cores(API_CORE, OTHER_CORE):
            api = running.enter_context(Api("--workers", 2, "--no-train"))
        loads = {}
        for kind in kinds:
            loads[f"{kind}, 1 process"] = load = bench.load(kind)._replace(seconds=2)
            loads[f"{kind}, 2 processes"] = load._replace(port=api.port)
        rates = bench.rates(loads, ours=[api.port])
    for kind in kinds:
        gain = rates[f"{kind}, 2 processes"] / rates[f"{kind}, 1 process"]
        yield Row(f"{SHARES[kind][0].partition(' with')[0]}, two API processes / one", gain)


def latency(bench):
    for kind in ("one", "twenty"):
        load, name = bench.load(kind), f"{kind}, half rate"
        top = bench.run(load._replace(seconds=2))
        # A connection's cycle at half the rate, less the part that it spends waiting.
        pause = 1000 * load.connections / (top.rate / 2) - top.p50_ms / 3
        share = bench.rates({name: load._replace(pause_ms=pause)}, rounds=1)[name] / top.rate
        spread = bench.figures[name]["p99_ms"] / bench.figures[name]["p50_ms"]
        yield Row(f"{SHARES[kind][0]}, p99 / p50 at {share:.0%} of the top rate", spread)

    alone = {
        kind: bench.load(kind)._replace(connections=1, seconds=2)
        for kind in SHARES
        if kind not in _LAST
    }
    bench.rates({f"{kind}, one connection": load for kind, load in alone.items()}, rounds=1)
    for kind in alone:
        median = bench.figures[f"{kind}, one connection"]["p50_ms"]
        yield Row(f"{SHARES[kind][0]}, ms alone", median)
    with ThreadPoolExecutor() as pool:
        large = pool.submit(bench.run, alone["all"])
        yield Row("GET 20 predictions, ms beside large reads", bench.run(alone["twenty"]).p50_ms)
        large.result()
    for label, ratio in long_against_short(bench.api.client, bench.questions).items():
        yield Row(label, ratio)
