"""The faults. Each ends with the broken part running again."""

import signal
import time

from tests.support.requests import job_when, ok
from tests.support.servers import wait_until

_RECOVERY_SECONDS = 1


class Faults:
    def __init__(self, random, apis, bundles, versions):
        self.random, self.apis, self.bundles, self.versions = random, apis, bundles, versions
        # When each activation began and ended, and of which version.
        self.swaps = [(0, 0, versions[-1])]
        # When SQL was away, the only time at which a request may be refused.
        self.outages = []

    def kinds(self):
        return [self.kill_api, self.swap_model]

    def kill_api(self):
        api = self.random.choice(self.apis)
        api.stop(signal.SIGKILL)
        api.start()

    def swap_model(self):
        version = self.random.choice([each for each in self.versions if each != self.swaps[-1][2]])
        began = time.monotonic()
        self.bundles.activate(version)
        self.swaps.append((began, time.monotonic(), version))

    def check_recovery(self):
        for api in self.apis:
            ok(api.client.get("/readyz"))


class ProductionFaults(Faults):
    def __init__(self, *common, postgres, redis, worker):
        super().__init__(*common)
        self.postgres, self.redis, self.worker = postgres, redis, worker
        self.job = self.killed_start = None
        wait_until(worker.output, "the worker")

    def kinds(self):
        return [
            *super().kinds(),
            self.kill_worker,
            self.kill_redis,
            self.flush_redis,
            self.pause_redis,
            self.evict_from_redis,
            self.restart_redis_from_old_snapshot,
            self.restart_postgres,
        ]

    def kill_worker(self):
        """In the middle of a job."""
        client = self.apis[0].client
        if self.job:
            client.post(f"/admin/jobs/{self.job}/cancel")
        request = {"activate": False, "max_learners": 20}
        self.job = ok(client.post("/admin/retrain", json=request), 202)["job_id"]
        job_when(client, self.job, lambda job: job["status"] != "queued")
        self.worker.stop(signal.SIGKILL)
        self.killed_start = ok(client.get(f"/admin/jobs/{self.job}"))["started_at"]
        self.start_worker()

    def start_worker(self):
        """A worker that starts while SQL is away ends at once, so the next fault has to wait."""
        starts = self.worker.output().count("Waiting for retraining jobs")
        self.worker.start()

        def is_up():
            assert self.worker.process.poll() is None, self.worker.output()
            return self.worker.output().count("Waiting for retraining jobs") > starts

        wait_until(is_up, "the worker")

    def kill_redis(self):
        self.redis.stop(signal.SIGKILL)
        (self.redis.folder / "dump.rdb").unlink(missing_ok=True)
        self.redis.start()

    def flush_redis(self):
        self.redis.client().flushall()

    def pause_redis(self):
        self.redis.process.send_signal(signal.SIGSTOP)
        time.sleep(self.random.uniform(0.2, 1))
        self.redis.process.send_signal(signal.SIGCONT)

    def evict_from_redis(self):
        client = self.redis.client()
        client.config_set("maxmemory-policy", "allkeys-random", "maxmemory", 1)
        time.sleep(0.3)
        client.config_set("maxmemory", 0)

    def restart_redis_from_old_snapshot(self):
        self.redis.client().save()
        time.sleep(0.5)
        self.redis.stop(signal.SIGKILL)
        self.redis.start()

    def restart_postgres(self):
        # SIGQUIT ends it without a checkpoint, so that it recovers as from a crash.
        began = time.monotonic()
        self.postgres.stop(self.random.choice([signal.SIGINT, signal.SIGQUIT]))
        self.postgres.start()
        self.outages.append((began, time.monotonic() + _RECOVERY_SECONDS))

    def check_recovery(self):
        super().check_recovery()

        # `attempts` would not tell: a correction that restarts the job takes one back.
        def was_taken_up_again(job):
            return job["started_at"] not in (None, self.killed_start)

        if self.job:
            job_when(self.apis[0].client, self.job, was_taken_up_again)
