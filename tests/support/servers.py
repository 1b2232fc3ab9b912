"""Real Redis, PostgreSQL and PgBouncer on loopback, which can be stopped, killed and restarted."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg
import redis

# What docs/operations.md says that a Redis user needs.
REDIS_RULES = ("~ktserve:*", "+mget", "+set", "+del", "+eval")


class MissingServerError(Exception):
    pass


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=90):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.05)
    return value


class Server:
    stop_signal = signal.SIGTERM
    user = None

    def __init__(self, *options):
        self.options = options
        self.port = free_port()
        self.process = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="ktserve-"))
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, user=self.user, stdout=log, stderr=log
            )
        wait_until(self._is_up, type(self).__name__)

    def stop(self, how=None):
        if self.process is not None:
            self.process.send_signal(signal.SIGCONT)
            self.process.send_signal(how or self.stop_signal)
            self.process.wait()

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with contextlib.suppress(redis.RedisError, psycopg.OperationalError):
            self.ping()
            return True
        return False


class RedisServer(Server):
    def command(self):
        if not shutil.which("redis-server"):
            raise MissingServerError("Redis is not installed")
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return ["redis-server", *address, "--save", "", *self.options]

    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def url_of_user(self, *rules):
        self.client().execute_command("ACL SETUSER", "limited", "reset", "on", ">secret", *rules)
        return f"redis://limited:secret@127.0.0.1:{self.port}"

    def client(self):
        return redis.Redis.from_url(self.url())

    def ping(self):
        self.client().ping()


class PostgresServer(Server):
    stop_signal = signal.SIGINT
    # PostgreSQL does not run as root.
    user = "nobody" if os.geteuid() == 0 else None

    def __init__(self, *options, password_file=None):
        super().__init__(*options)
        self.password = password_file.read_text() if password_file else ""

    def prepare(self):
        # Debian keeps the server's programs off the PATH.
        debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
        initdb = shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *debian]))
        if not initdb:
            raise MissingServerError("PostgreSQL is not installed")
        self.programs = Path(initdb).resolve().parent
        if self.user:
            shutil.chown(self.folder, self.user)
        (self.folder / "password").write_text(self.password)
        login = (
            ["-A", "scram-sha-256", "--pwfile", "password"] if self.password else ["-A", "trust"]
        )
        subprocess.run(
            [initdb, "data", "-U", "ktserve", *login, "-E", "UTF8", "--locale=C", "--no-sync"],
            cwd=self.folder,
            user=self.user,
            check=True,
            capture_output=True,
        )

    def command(self):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [self.programs / "postgres", "-D", "data", *address, *self.options]

    def url(self, name="postgres"):
        return f"postgresql://ktserve:{self.password}@127.0.0.1:{self.port}/{name}"

    def ping(self):
        psycopg.connect(self.url()).close()

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)


class PgBouncer(Server):
    """In front of a `PostgresServer`. The options are lines of its configuration."""

    # From version 1.23, SIGTERM waits for the clients to leave.
    stop_signal = signal.SIGKILL
    user = PostgresServer.user

    def __init__(self, postgres, *options):
        super().__init__(*options)
        self.postgres = postgres

    def prepare(self):
        path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
        self.program = shutil.which("pgbouncer", path=path)
        if not self.program:
            raise MissingServerError("PgBouncer is not installed")
        if self.user:
            shutil.chown(self.folder, self.user)
        lines = [
            "[databases]",
            f"* = host=127.0.0.1 port={self.postgres.port}",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {self.port}",
            "unix_socket_dir =",
            "auth_type = md5",
            "auth_file = users",
            *self.options,
        ]
        (self.folder / "pgbouncer.ini").write_text("\n".join(lines))
        (self.folder / "users").write_text('"ktserve" "secret"\n')

    def command(self):
        return [self.program, "pgbouncer.ini"]

    def url(self, name="postgres"):
        return f"postgresql://ktserve:secret@127.0.0.1:{self.port}/{name}"

    def ping(self):
        psycopg.connect(self.url()).close()
