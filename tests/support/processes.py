"""The `ktserve` command, run as users run it."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx2

from tests.support.servers import free_port, wait_until

KTSERVE = str(Path(sys.executable).with_name("ktserve"))
ADMIN_KEY = "the-admin-key-of-the-tests"


def ktserve(*arguments, status=0, **environment):
    done = subprocess.run(
        [KTSERVE, *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


class Process:
    """A long-running command, in a process group of its own."""

    def __init__(self, *arguments, launcher=(KTSERVE,), **environment):
        self.command = [*launcher, *map(str, arguments)]
        self.environment = os.environ | environment
        self._log = tempfile.NamedTemporaryFile("a")  # noqa: SIM115

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill_group()
        self._log.close()

    def start(self):
        self.process = subprocess.Popen(
            self.command,
            env=self.environment,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def kill_group(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def output(self):
        return Path(self._log.name).read_text()


class Api(Process):
    """`ktserve serve` on a free port, with a client that holds the admin key."""

    def __init__(self, *arguments, command="serve", **environment):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        environment = {"KTSERVE_ADMIN_KEY": ADMIN_KEY, **environment}
        super().__init__(command, "--port", self.port, *arguments, **environment)
        headers = {"Authorization": f"Bearer {ADMIN_KEY}"}
        self.client = httpx2.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    def __exit__(self, *_):
        self.client.close()
        super().__exit__()

    def start(self):
        super().start()
        try:
            wait_until(self._is_ready, "the API", seconds=200)
        except BaseException:
            self.kill_group()
            raise

    def _is_ready(self):
        assert self.process.poll() is None, self.output()
        with contextlib.suppress(httpx2.TransportError):
            return self.client.get("/readyz").is_success
        return False
