import gc
import time
from concurrent.futures import ThreadPoolExecutor

from models.live.estimates import Estimates


def test_threads_read_estimates_at_once_while_the_collector_runs():
    content = Estimates.empty("starter").to_bytes()

    def read(depth):
        return read(depth - 1) if depth else Estimates.from_bytes(content).to_bytes()

    def switch_threads(*_):
        time.sleep(0)

    thresholds = gc.get_threshold()
    gc.set_threshold(20, 10**6, 10**6)
    gc.callbacks.append(switch_threads)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(read, range(40))) == {content}
    finally:
        gc.callbacks.remove(switch_threads)
        gc.set_threshold(*thresholds)
