from contextlib import nullcontext
from types import SimpleNamespace

import httpx2

from benchmarks.gpu import routes
from benchmarks.gpu.__main__ import Report, check_routes
from models.kinds import DEFAULT_MODEL


def test_a_route_fails_if_auto_is_over_a_tenth_slower(bundle_of, monkeypatch):
    clock = SimpleNamespace(now=0.0)
    with_auto = {"next": 1.12, "recommendations": 1.08}

    def serving(_, device):
        def reply(request):
            last = request.url.path.rpartition("/")[2]
            clock.now += with_auto.get(last, 0.9) if device == "auto" else 1
            return httpx2.Response(200, json={"routed_to_gpu": []})

        client = httpx2.Client(base_url="http://localhost", transport=httpx2.MockTransport(reply))
        return nullcontext(client)

    monkeypatch.setattr(routes, "serving", serving)
    monkeypatch.setattr(routes, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    report = Report()
    check_routes(report, "model", bundle_of(DEFAULT_MODEL), False, ["cpu", "cuda"])
    assert report.failed == ["model, /next"]
