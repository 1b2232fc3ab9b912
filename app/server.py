"""Starting the API's processes, and what runs beside them."""

import gc
import logging
import os
import signal
import socket
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI

from app.api.connections import raise_file_limit
from app.api.main import create_app
from app.api.protocol import KEEP_ALIVE_SECONDS, BoundedProtocol
from app.auth.keyring import ensure_admin_key
from app.inference.cache import open_cache
from app.learning.worker import Worker
from app.memory import share_one_heap
from app.monitoring.logs import configure_logging
from app.registry.bundles import Bundles
from app.settings import Settings
from app.storage.connection.course import DEFAULT_COURSE
from app.storage.connection.database import Database
from app.storage.connection.migrate import open_database
from app.storage.control import registry
from app.storage.control.courses import open_course
from models.errors import BundleError, UserError
from models.runtime.device import check_device

logger = logging.getLogger(__name__)

_DRAIN_SECONDS = 20


def run_server(
    settings: Settings, host: str, port: int, *, workers: int = 1, train: bool | None = None
) -> None:
    """Serve until SIGINT or SIGTERM. API processes read their settings from the environment."""
    share_one_heap()
    configure_logging()
    raise_file_limit()
    check_port(host, port)
    check_device(settings.device)
    open_cache(settings).close()
    database = open_database(settings)
    _check_active_model(database, settings)
    logger.info("The data folder is %s", settings.data_dir)
    if not settings.auth:
        logger.warning("KTSERVE_AUTH is off: whoever reaches this port can read and change all")
    elif settings.admin_key is None:
        logger.info("The admin key is in %s", ensure_admin_key(database, settings))

    # Having drained, uvicorn raises the signal again. This lets the cleaning up below run.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as beside:
        if database.embedded if train is None else train:
            beside.enter_context(Worker(database, settings).in_background())
        if workers > 1:
            folder = beside.enter_context(TemporaryDirectory(prefix="ktserve-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        uvicorn.run(
            f"{__name__}:{_start_api_process.__name__}",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            lifespan="on",
            http=BoundedProtocol,
            ws="none",
            log_config=None,
            access_log=False,  # Paths hold learner ids.
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )


def check_port(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise UserError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try another port."
        ) from None


def _check_active_model(database: Database, settings: Settings) -> None:
    try:
        default = open_course(database, DEFAULT_COURSE)
        Bundles(default, settings).load(default.read(registry.deployed).active)
    except BundleError as error:
        raise UserError(
            f"{error} Put the bundle back with `ktserve models add`, or choose another version "
            "with `ktserve models activate`."
        ) from error


def _start_api_process() -> FastAPI:
    share_one_heap()
    configure_logging()
    app = create_app()
    # A batch's thread gives up the interpreter at each round trip, and would wait 5 ms to get it
    # back from a large read or a replay.
    sys.setswitchinterval(0.0005)
    # Batches make many short-lived objects, and a full collection stalls every request.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    return app
