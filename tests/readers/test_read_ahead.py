"""A reading that is left unfinished may be closed by the garbage collector, on any thread."""

import threading

from ingest.containers.delimited import _read_ahead
from tests.support.servers import wait_until


def test_closing_an_unfinished_reading_waits_for_no_thread_and_leaves_none():
    release, readers, finished = threading.Event(), [], []

    def batches():
        readers.append(threading.current_thread())
        yield "first"
        finished.append(release.wait(5))
        yield "second"

    reading = _read_ahead(batches())
    assert next(reading) == "first"
    reading.close()
    assert finished == []
    release.set()
    wait_until(lambda: not readers[0].is_alive(), "the thread's end", seconds=10)
