"""A Redis that allows little, as managed ones do, or that is away."""

import pytest

from tests.support.requests import answer, metric, ok, post, read, wait_until_caught_up
from tests.support.servers import REDIS_RULES, RedisServer, wait_until

pytestmark = pytest.mark.usefixtures("learning_off")


@pytest.mark.parametrize("rules", [("~*", "+@all", "-@dangerous"), REDIS_RULES], ids=" ".join)
def test_a_limited_user_gets_a_working_cache(
    rules, redis_server, redis_url, start_replica, monkeypatch
):
    monkeypatch.setenv("KTSERVE_REDIS_URL", redis_server.url_of_user(*rules))
    client = start_replica()
    failures = metric(client, "ktserve_cache_failures_total")
    assert ok(client.get("/readyz"))["cache"] == "redis"
    post(client, answer())
    read(client)
    hits = metric(client, "ktserve_cache_hits_total")
    read(client)
    assert metric(client, "ktserve_cache_hits_total") > hits
    wait_until_caught_up(client)
    assert redis_server.client().dbsize() == 1
    ok(client.delete("/learners/l1"))
    assert redis_server.client().dbsize() == 0
    assert metric(client, "ktserve_cache_failures_total") == failures


@pytest.mark.parametrize(
    ("rule", "status"),
    [("-eval", "NoPermissionError"), ("-del", "NoPermissionError"), ("off", "AuthenticationError")],
)
def test_a_refusal_is_told_from_an_outage(rule, status, redis_server, start_replica, monkeypatch):
    monkeypatch.setenv("KTSERVE_REDIS_URL", redis_server.url_of_user(*REDIS_RULES, rule))
    client = start_replica()
    assert ok(client.get("/readyz"))["cache"] == f"redis (refuses: {status})"
    assert metric(client, "ktserve_cache_up") == 0


def test_the_metrics_say_when_the_cache_is_away(redis_server, start_replica, monkeypatch):
    with RedisServer() as server:
        monkeypatch.setenv("KTSERVE_REDIS_URL", server.url())
        client = start_replica()
        assert metric(client, "ktserve_cache_up") == 1
        failures = metric(client, "ktserve_cache_failures_total")
        server.stop()
        assert metric(client, "ktserve_cache_up") == 0
        assert metric(client, "ktserve_cache_failures_total") > failures
        server.start()
        wait_until(lambda: metric(client, "ktserve_cache_up"), "the cache")
