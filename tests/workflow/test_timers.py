"""Snakemake's scheduler keeps one timer, however many jobs have finished."""

import subprocess
import sys
from pathlib import Path

JOBS = 12
SNAKEFILE = f"""
import threading
import time
from pathlib import Path

from knowstfm.pipeline import timers

timers.SECONDS_BETWEEN_SWEEPS = 0.05


rule all:
    input:
        expand("{{job}}.txt", job=range({JOBS})),


rule job:
    output:
        touch("{{job}}.txt"),


onstart:
    timers.limit_scheduler_timers()
    global other
    other = threading.Timer(600, print)
    other.daemon = True
    other.start()


onsuccess:
    time.sleep(0.3)
    alive = [thread for thread in threading.enumerate() if isinstance(thread, threading.Timer)]
    Path("timers").write_text(f"{{other in alive}} {{len(alive)}}")
"""


def test_a_rate_limited_run_finishes_with_one_timer_of_its_own():
    Path("Snakefile").write_text(SNAKEFILE)
    options = ["--cores", "1", "--scheduler", "greedy", "--max-jobs-per-timespan", f"{JOBS - 2}/2s"]
    subprocess.run([sys.executable, "-m", "snakemake", *options], check=True, capture_output=True, timeout=120)
    assert len(list(Path().glob("*.txt"))) == JOBS
    assert Path("timers").read_text() in ("True 1", "True 2")
