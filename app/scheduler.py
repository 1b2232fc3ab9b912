"""Periodic work in the background."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread
from typing import NamedTuple

from app.errors import NotFoundError, UnavailableError

logger = logging.getLogger(__name__)

# Between the steps of a chore that has more to do. A writer that waits for SQLite's lock looks
# again at least this often.
_GAP_SECONDS = 0.1
# A chore that takes longer goes on beside the next ones.
_PATIENCE_SECONDS = 0.1


class Chore(NamedTuple):
    work: Callable[[], bool | None]  # gives True if more is left, and then goes on after a gap
    every: float  # seconds from its end to its next start
    rest: float = 0  # It pauses at least this many times as long as it took.
    at_once: bool = False  # whether it also runs at the start
    awaited: bool = True  # whether stopping waits for its end


class Scheduler:
    """Runs chores one after another while they are quick, so a slow one holds up no other.

    Each run has a thread of its own, and no chore overlaps itself.
    """

    def __init__(self) -> None:
        self.stopping = Event()

    def run(self, chores: Sequence[Chore]) -> None:
        """Until `stopping` is set, and the awaited chores under way have ended."""
        due = {chore: time.monotonic() + (0 if chore.at_once else chore.every) for chore in chores}
        threads: dict[Chore, Thread] = {}
        while not self.stopping.is_set():
            busy = math.inf in due.values()  # One that is under way may come due first.
            chore = min(due, key=due.__getitem__)
            if (wait := due[chore] - time.monotonic()) > 0:
                self.stopping.wait(min(wait, _GAP_SECONDS) if busy else wait)
                continue
            due[chore], thread = math.inf, Thread(target=_do, args=[chore, due], daemon=True)
            try:
                thread.start()
            except RuntimeError:
                logger.exception("No thread is left for a chore")
                due[chore] = time.monotonic() + chore.every
            else:
                if chore.awaited:
                    threads[chore] = thread
                thread.join(_PATIENCE_SECONDS)
        for thread in threads.values():
            thread.join()

    @contextmanager
    def running(self, chores: Sequence[Chore]) -> Iterator[None]:
        thread = Thread(target=self.run, args=[chores], name="scheduler", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.stopping.set()
            thread.join()


def _do(chore: Chore, due: dict[Chore, float]) -> None:
    began, more = time.monotonic(), None
    try:
        more = chore.work()
    except (UnavailableError, NotFoundError):
        pass  # An outage is logged where it arises, and a course may have just been deleted.
    except Exception:
        logger.exception("A chore in the background failed")
    finally:
        now = time.monotonic()
        due[chore] = now + max(_GAP_SECONDS if more else chore.every, chore.rest * (now - began))
