"""Keeping Snakemake's scheduler from gaining a thread with every finished job.

Snakemake 9.27 starts a timer whenever it wakes, and each timer wakes it again a second later. After a few hundred jobs
that takes a core, and a login node may allow fewer threads than a run has jobs. Its rate limit, which they serve,
cannot be turned off, but needs only one of them.
"""

import threading
import time

SECONDS_BETWEEN_SWEEPS = 2


def limit_scheduler_timers() -> None:
    """From now on, and until the process ends."""
    threading.Thread(target=_sweep, daemon=True).start()


def _sweep() -> None:
    while True:
        timers = [thread for thread in threading.enumerate() if isinstance(thread, threading.Timer)]
        own = [timer for timer in timers if str(getattr(timer.function, "__module__", "")).startswith("snakemake.")]
        for timer in own[:-1]:
            timer.cancel()
        time.sleep(SECONDS_BETWEEN_SWEEPS)
